#include "run/supervisor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <map>
#include <optional>
#include <system_error>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "run/children.hpp"
#include "run/output_forwarder.hpp"
#include "run/spawner.hpp"

namespace rf::tools {
namespace {

using namespace std::chrono_literals;

constexpr auto kNever = Clock::time_point::max();
// Survivors learn of a failure within a second. This lets them print what they learnt.
constexpr auto kTimeToReport = 1500ms;
// Lets a filter that a rank started, such as tee, pass on the rank's last output.
constexpr auto kTimeForLeftovers = 200ms;
// How long a job that was asked to end still waits for the reader of its output.
constexpr auto kTimeForReader = 1s;

std::string describe_end(int wait_status) {
  if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  return fmt::format("was killed by {}{}", describe_signal(WTERMSIG(wait_status)),
                     WCOREDUMP(wait_status) ? " and dumped core" : "");
}

class Supervisor {
 public:
  Supervisor(const LaunchOptions& options, const bootstrap::JobPlan& plan,
             const HeldSignals& signals, pid_t launcher)
      : options_(options),
        first_rank_(plan.first_rank),
        launcher_(launcher),
        spawner_(options, signals),
        job_(plan),
        output_(options.tag_output, plan.first_rank),
        signal_events_(signalfd(-1, &signals.events(), SFD_CLOEXEC | SFD_NONBLOCK)) {
    if (!signal_events_) throw_system("watch for signals", errno);
  }

  int run() {
    start_ranks();
    output_.start();
    watch_processes();
    kill_children();
    wait_for_output();
    return status_;
  }

 private:
  [[nodiscard]] bool launcher_lives() const { return getppid() == launcher_; }
  [[nodiscard]] bool is_reporting() const { return options_.report_to >= 0; }

  void start_ranks() {
    for (int index = 0; index < options_.ranks && launcher_lives(); ++index) {
      const int rank = first_rank_ + index;
      SpawnedRank spawned = spawner_.spawn(index, job_.variables(rank));
      running_[spawned.pid] = rank;
      output_.add_rank(std::move(spawned.output), std::move(spawned.errors));
    }
  }

  // Returns when no process is left, or when those that are left must be killed.
  void watch_processes() {
    while (has_children() && launcher_lives()) {
      if (Clock::now() >= kill_at_) {
        if (!running_.empty()) fail(128 + SIGKILL);
        announce(SIGKILL);
        return;
      }
      if (Clock::now() >= terminate_at_) {
        terminate_at_ = kNever;
        announce(SIGTERM);
        ask_to_end(SIGTERM);
      }
      handle_events(std::min(terminate_at_, kill_at_));
    }
  }

  void wait_for_output() {
    output_.finish();
    auto give_up_at = kNever;
    while (launcher_lives()) {
      if (ending_signal_ != 0) give_up_at = std::min(give_up_at, Clock::now() + kTimeForReader);
      if (handle_events(give_up_at)) break;
      if (Clock::now() >= give_up_at) {
        fail(128 + ending_signal_);
        break;
      }
    }
    if (output_.write_failed()) fail(EXIT_FAILURE);
  }

  // Sleeps until something happens, and handles signals. Returns whether all output is written.
  bool handle_events(Clock::time_point deadline) {
    const auto wait = std::clamp<Clock::duration>(deadline - Clock::now(), 0s, 1h);
    std::array<pollfd, 2> watched{{{.fd = signal_events_.get(), .events = POLLIN, .revents = 0},
                                   {.fd = output_.finished(), .events = POLLIN, .revents = 0}}};
    poll(watched.data(), watched.size(),
         static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(wait).count()));
    for (signalfd_siginfo event{}; read(signal_events_.get(), &event, sizeof(event)) > 0;) {
      if (event.ssi_signo == SIGCHLD) {
        // Signals merge, but the one that is kept names the child that ended first.
        if (event.ssi_pid != 0) reap(static_cast<pid_t>(event.ssi_pid));
        reap(-1);
      } else {
        forward(static_cast<int>(event.ssi_signo));
      }
    }
    return watched[1].revents != 0;
  }

  void forward(int signal) {
    if (asks_to_end(signal)) {
      ending_signal_ = signal;
      ask_to_end(signal);
    } else if (signal == SIGTSTP || signal == SIGCONT) {
      signal_groups(processes(), signal);
    } else {
      // Meant for the program: a helper that it started would die of it.
      for (const auto& entry : running_) kill(entry.first, signal);
    }
  }

  void ask_to_end(int signal) {
    const ProcessIds children = processes();
    signal_groups(children, signal);
    // A stopped process acts on no signal until it runs again.
    signal_groups(children, SIGCONT);
    const std::chrono::duration<double> allowed(options_.kill_after_seconds);
    kill_at_ = std::min(kill_at_, Clock::now() + std::chrono::ceil<Clock::duration>(allowed));
  }

  void reap(pid_t which) {
    int wait_status = 0;
    for (pid_t pid = 0; (pid = waitpid(which, &wait_status, WNOHANG)) > 0;) {
      const auto ended = running_.extract(pid);
      if (!ended) continue;
      job_.announce_exit(ended.mapped());
      if (is_reporting()) report(ended.mapped(), wait_status);
      if (wait_status != 0) handle_failure(ended.mapped(), pid, wait_status);
      if (running_.empty()) terminate_within(kTimeForLeftovers);
    }
  }

  void report(int rank, int wait_status) const {
    const std::string message = fmt::format("{} {}", rank, wait_status);
    // If the reader has gone, the job is about to end.
    send(options_.report_to, message.data(), message.size(), MSG_NOSIGNAL);
  }

  void handle_failure(int rank, pid_t pid, int wait_status) {
    if (const std::optional<int> error = spawner_.take_load_error(); error && !quiet_) {
      output_.say(fmt::format("cannot run '{}': {}", options_.command.front(),
                              std::generic_category().message(*error)));
      fail(status_for_load_error(*error));
      quiet_ = true;
      terminate_within(0s);
    }
    const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    if (signal == SIGPIPE && output_.reader_left() && status_ == 0) quiet_ = true;
    // Once the job is ending, the ranks that follow are no news.
    const bool ending = kill_at_ != kNever;
    const bool came_first = signal != 0 && 128 + signal != status_ && suspects_.contains(pid);
    // A rank that has lost a peer exits, or aborts on the exception. The search comes before the
    // message, which may prompt somebody to kill the others.
    if (status_ == 0 && !ending && (signal == 0 || signal == SIGABRT)) find_suspects();
    if (!quiet_ && !is_reporting() && (status_ == 0 || !ending || came_first)) {
      output_.say(fmt::format("rank {} (pid {}) {}{}", rank, pid, describe_end(wait_status),
                              came_first ? "; this counts as the first failure" : ""),
                  rank);
    }
    if (came_first) {
      suspects_.clear();
      status_ = 128 + signal;
    }
    fail(signal != 0 ? 128 + signal : WEXITSTATUS(wait_status));
    if (!options_.keep_going && !ending) terminate_within(kTimeToReport);
  }

  // The others learn of a rank's death before its memory is freed, and this process only after.
  // So they can fail because of it and still be reaped first.
  void find_suspects() {
    for (const auto& entry : running_) {
      if (is_dying_of_signal(entry.first)) suspects_.insert(entry.first);
    }
  }

  void announce(int signal) {
    if (quiet_ || is_reporting() || running_.empty()) return;
    std::vector<int> ranks;
    ranks.reserve(running_.size());
    for (const auto& entry : running_) ranks.push_back(entry.second);
    std::ranges::sort(ranks);
    output_.say(fmt::format("ending {} with {}", describe_ranks(ranks), describe_signal(signal)));
  }

  // The ranks, and the orphans that this process has adopted.
  [[nodiscard]] ProcessIds processes() const {
    ProcessIds children = list_children();
    for (const auto& entry : running_) children.insert(entry.first);
    return children;
  }

  void terminate_within(Clock::duration time) {
    terminate_at_ = std::min(terminate_at_, Clock::now() + time);
  }

  void fail(int status) {
    if (status_ == 0) status_ = status;
  }

  const LaunchOptions& options_;
  int first_rank_;
  pid_t launcher_;
  Subreaper subreaper_;
  Spawner spawner_;
  bootstrap::LaunchedJob job_;
  OutputForwarder output_;
  os::Descriptor signal_events_;

  std::map<pid_t, int> running_;
  int status_ = 0;
  // Ranks that were already dying when the first failure was seen.
  ProcessIds suspects_;
  int ending_signal_ = 0;
  // Every rank will fail for the same reason, which is known already.
  bool quiet_ = false;
  Clock::time_point terminate_at_ = kNever;
  Clock::time_point kill_at_ = kNever;
};

// A closed standard descriptor would be taken by the next pipe.
void fill_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) {
      throw_system("open /dev/null", errno);
    }
  }
}

}  // namespace

void supervise(const LaunchOptions& options, const bootstrap::JobPlan& plan,
               const HeldSignals& signals, pid_t launcher) noexcept {
  // Outside the try block, because its output thread may outlast an exception.
  std::optional<Supervisor> supervisor;
  try {
    // Whatever is aimed at the launcher, by group or by name, must miss this process. In a new
    // session the ranks also get each signal only once, and rank 0 can still read the terminal.
    setsid();
    prctl(PR_SET_NAME, "rf-supervisor");
    // SIGCONT wakes this process, even if it was stopped, to see that the launcher is gone.
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    fill_standard_descriptors();
    _exit(supervisor.emplace(options, plan, signals, launcher).run());
  } catch (const std::exception& error) {
    kill_children();
    LineSink(STDERR_FILENO).write(0, "", format_note(error.what()));
    _exit(EXIT_FAILURE);
  }
}

}  // namespace rf::tools
