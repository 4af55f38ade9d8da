#include "api/support/process_state.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <system_error>
#include <thread>

namespace rf::test {

namespace fs = std::filesystem;

char thread_state(pid_t process, pid_t thread) {
  std::ifstream file("/proc/" + std::to_string(process) + "/task/" + std::to_string(thread) +
                     "/stat");
  std::string line;
  std::getline(file, line);
  const size_t name_end = line.rfind(") ");
  return name_end == std::string::npos ? '?' : line.at(name_end + 2);
}

bool is_network_busy(pid_t process) {
  std::error_code has_ended;
  for (fs::directory_iterator thread("/proc/" + std::to_string(process) + "/task", has_ended);
       thread != fs::directory_iterator(); thread.increment(has_ended)) {
    std::string line;
    std::getline(std::ifstream(thread->path() / "stat"), line);
    if (line.find("(rankfold-net) R") != std::string::npos) return true;
  }
  return false;
}

int thread_count() {
  return static_cast<int>(std::distance(fs::directory_iterator("/proc/self/task"), {}));
}

std::map<int, std::string> open_descriptors() {
  std::map<int, std::string> targets;
  for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
    std::error_code closed_meanwhile;
    const fs::path target = fs::read_symlink(entry, closed_meanwhile);
    const bool is_this_listing = target.filename() == "fd";
    if (!closed_meanwhile && !is_this_listing) targets[std::stoi(entry.path().filename())] = target;
  }
  return targets;
}

std::vector<InternetSocket> internet_sockets() {
  std::vector<InternetSocket> sockets;
  for (const auto& [descriptor, target] : open_descriptors()) {
    union {
      sockaddr any;
      sockaddr_in v4;
      sockaddr_in6 v6;
    } address{.v6 = {}};
    socklen_t length = sizeof address;
    getsockname(descriptor, &address.any, &length);
    const bool is_v4 = address.any.sa_family == AF_INET;
    if (!is_v4 && address.any.sa_family != AF_INET6) continue;
    int is_listening = 0;
    length = sizeof is_listening;
    getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &length);
    sockets.push_back({descriptor, is_listening != 0,
                       is_v4 ? address.v4.sin_addr.s_addr == htonl(INADDR_LOOPBACK)
                             : IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr)});
  }
  return sockets;
}

std::vector<Mapping> shared_mappings() {
  std::vector<Mapping> mappings;
  std::ifstream file("/proc/self/maps");
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    size_t begin = 0;
    size_t end = 0;
    char dash = 0;
    std::string permissions;
    std::string skipped;
    std::string path;
    fields >> std::hex >> begin >> dash >> end >> permissions;
    fields >> skipped >> skipped >> skipped >> path;
    if (permissions.ends_with('s')) mappings.push_back({.bytes = end - begin, .path = path});
  }
  return mappings;
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

void forbid_system_call(uint32_t number) {
  auto code = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
  const sock_fprog program{code.size(), code.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    throw std::system_error(errno, std::generic_category(), "forbid a system call");
  }
}

void await_other_threads_asleep() {
  const auto is_busy = [](const fs::directory_entry& entry) {
    const pid_t thread = std::stoi(entry.path().filename());
    return thread != gettid() && thread_state(getpid(), thread) == 'R';
  };
  for (int look = 0; look < 1000; ++look) {
    if (std::ranges::none_of(fs::directory_iterator("/proc/self/task"), is_busy)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

namespace {

void assign(const char* name, const char* value) {
  if (value == nullptr) {
    unsetenv(name);
  } else {
    setenv(name, value, 1);
  }
}

}  // namespace

ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name) {
  if (const char* old_value = std::getenv(name)) old_value_ = old_value;
  assign(name, value);
}

ScopedVariable::~ScopedVariable() { assign(name_, old_value_ ? old_value_->c_str() : nullptr); }

}  // namespace rf::test
