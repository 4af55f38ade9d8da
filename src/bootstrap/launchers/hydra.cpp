// MPICH's mpiexec, which is called Hydra, and its PMI-1 protocol of one line for each request.
//
// The socket also belongs to the program's MPI. So "init" is left to that, since Hydra answers
// without it, and "finalize" is left until exit, since Hydra then hangs up.
#include <dlfcn.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <fstream>
#include <memory>

#include "base/error.hpp"
#include "bootstrap/launchers/notice_board.hpp"
#include "os/local_socket.hpp"

namespace rf::bootstrap {
namespace {

// How long a caller that gives up still waits for its reply, which MPI would take for its own.
constexpr Duration kReplyPatience = std::chrono::seconds(1);
constexpr size_t kLongestLine = 4096;

// The process that has sent a request, if any.
std::atomic<pid_t> client = 0;

// Empty if the line has none.
std::string field_of(const std::string& line, std::string_view name) {
  const std::string padded = ' ' + line;
  const size_t found = padded.find(fmt::format(" {}=", name));
  if (found == std::string::npos) return "";
  const size_t begin = found + name.size() + 2;
  return padded.substr(begin, padded.find(' ', begin) - begin);
}

class Proxy {
 public:
  // An earlier program may have finalized. MPI_Finalize or a wrapper may have closed the socket,
  // and its number may be another's by now.
  Proxy() : socket_(read_integer("PMI_FD", 0, INT_MAX).value_or(-1)) {
    ucred peer{};
    socklen_t bytes = sizeof peer;
    sockaddr_storage address{};
    socklen_t length = sizeof address;
    pollfd hang_up{socket_, POLLRDHUP, 0};
    is_open_ = getpeername(socket_, reinterpret_cast<sockaddr*>(&address), &length) == 0 &&
               address.ss_family == AF_UNIX && length == sizeof address.ss_family &&
               getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
               peer.pid != getpid() && poll(&hang_up, 1, 0) == 0;
  }

  [[nodiscard]] bool is_open() const { return is_open_; }

  [[nodiscard]] std::string ask(const std::string& request, std::string_view expected,
                                const BeforeWaiting& before_waiting) const {
    const std::string line = fmt::format("cmd={}\n", request);
    client = getpid();
    if (send(socket_, line.data(), line.size(), MSG_NOSIGNAL | MSG_DONTWAIT) != std::ssize(line)) {
      throw_system("write to mpiexec through PMI_FD", errno);
    }
    std::string reply;
    try {
      while (!read_rest(reply)) await_input(before_waiting());
    } catch (const Error& error) {
      if (error.status() != RF_ERROR_SYSTEM) {
        await_input(kReplyPatience);
        (void)read_rest(reply);
      }
      throw;
    }
    if (field_of(reply, "cmd") != expected) {
      throw Error(RF_ERROR_SYSTEM, fmt::format("mpiexec answered with \"{}\" instead of {}",
                                               field_of(reply, "cmd"), expected));
    }
    return reply;
  }

  [[nodiscard]] std::string job_name(const BeforeWaiting& before_waiting) const {
    return field_of(ask("get_my_kvsname", "my_kvsname", before_waiting), "kvsname");
  }

 private:
  void await_input(Duration limit) const {
    pollfd readable{socket_, POLLIN, 0};
    os::wait_for_sockets({&readable, 1}, limit);
  }

  // Reads nothing beyond the line. Says whether it is complete.
  bool read_rest(std::string& line) const {
    for (char letter = 0; line.size() < kLongestLine; line += letter) {
      const ssize_t bytes = recv(socket_, &letter, 1, MSG_DONTWAIT);
      if (bytes < 0 && (errno == EAGAIN || errno == EINTR)) return false;
      if (bytes <= 0) throw_system("read from mpiexec", bytes == 0 ? ECONNRESET : errno);
      if (letter == '\n') return true;
    }
    throw_system("read from mpiexec", EMSGSIZE);
  }

  int socket_;
  bool is_open_ = false;
};

// For a request that no caller's timeout covers.
BeforeWaiting wait_briefly() {
  return [waited = Stopwatch()]() mutable {
    if (waited.elapsed() > 5 * kReplyPatience) throw_system("hear from mpiexec", ETIMEDOUT);
    return kReplyPatience / 10;
  };
}

bool has_initialised_mpi() {
  const auto ask = reinterpret_cast<int (*)(int*)>(dlsym(RTLD_DEFAULT, "MPI_Initialized"));
  int answer = 0;
  return ask != nullptr && ask(&answer) == 0 && answer != 0;
}

// Hydra kills the job if a rank that has spoken leaves without this. It runs after the program's
// own exit handlers, which may call MPI_Finalize.
[[gnu::destructor]] void finalize_at_exit() try {
  if (client != getpid() || has_initialised_mpi()) return;
  const Proxy proxy;
  if (proxy.is_open()) (void)proxy.ask("finalize", "finalize_ack", wait_briefly());
} catch (const std::exception&) {
  return;  // mpiexec will say so.
}

Courier find_courier(int rank) {
  if (!Proxy().is_open()) return nullptr;
  // With -nameserver, jobs share their names.
  const auto service = [job = std::make_shared<std::string>()](const std::string& name,
                                                               const BeforeWaiting& wait) {
    if (job->empty()) *job = fmt::format("{:x}", checksum_of(Proxy().job_name(wait)));
    return fmt::format("service=rankfold.{}.{}", *job, name);
  };
  const auto post = [=](const std::string& name, const std::string& text,
                        const BeforeWaiting& wait) {
    const std::string reply = Proxy().ask(
        fmt::format("publish_name {} port={}", service(name, wait), text), "publish_result", wait);
    if (parse_integer(field_of(reply, "rc")).value_or(0) != 0) {
      throw Error(RF_ERROR_SYSTEM,
                  fmt::format("mpiexec refused to publish a name ({}); set {} to do without",
                              field_of(reply, "msg"), kRendezvousVariable));
    }
  };
  const auto find = [=](const std::string& name, const BeforeWaiting& wait) {
    const std::string text =
        field_of(Proxy().ask("lookup_name " + service(name, wait), "lookup_result", wait), "port");
    return text.empty() ? std::nullopt : std::optional(text);
  };
  return make_courier({post, find}, rank);
}

// The proxy that started this host's ranks, if it can be seen from here.
std::optional<int> find_proxy_process() {
  for (int process = getppid(); process > 0;) {
    std::string status;
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), status);
    if (status.find(" (hydra_pmi_proxy) ") != std::string::npos) return process;
    // The parent follows the name and a letter for the state.
    const size_t name_end = status.rfind(") ");
    if (name_end == std::string::npos) break;
    const std::string rest = status.substr(std::min(name_end + 4, status.size()));
    process = static_cast<int>(parse_integer(rest.substr(0, rest.find(' '))).value_or(0));
  }
  return std::nullopt;
}

// No variable names the job.
std::string identify_local_job() {
  if (const std::optional<int> process = find_proxy_process()) return std::to_string(*process);
  const Proxy proxy;
  if (!proxy.is_open()) {
    throw_invalid(
        "MPI_LOCALNRANKS shows a job of mpiexec, but this process is no descendant of its proxy, "
        "and PMI_FD is not open; set RANKFOLD_RANK, RANKFOLD_WORLD_SIZE and RANKFOLD_JOB");
  }
  return proxy.job_name(wait_briefly());
}

}  // namespace

std::optional<Launch> find_hydra() {
  // Other launchers set PMI_RANK and PMI_SIZE too, and srun has more to say than that.
  const std::optional<int> local_size = read_integer("MPI_LOCALNRANKS", 1, kMaxRanks);
  if (!local_size && is_set("SLURM_STEP_NUM_TASKS")) return std::nullopt;
  const std::optional<Place> place = read_place("PMI_RANK", "PMI_SIZE");
  if (!place) return std::nullopt;
  Launch launch{"mpiexec", *place, local_size == place->size};
  if (launch.is_on_one_host && place->size > 1) launch.identity = identify_local_job();
  if (local_size) launch.find_courier = [rank = place->rank] { return find_courier(rank); };
  return launch;
}

}  // namespace rf::bootstrap
