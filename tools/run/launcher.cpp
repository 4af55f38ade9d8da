// The process that the user started only relays signals to the supervisor and waits for it. Each
// of the two ends the job if the other is killed.
#include "run/launcher.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "run/children.hpp"
#include "run/hosts.hpp"
#include "run/signals.hpp"
#include "run/supervisor.hpp"

namespace rf::tools {
namespace {

void check(const LaunchOptions& options) {
  constexpr double kLongestKillAfter = 1e6;
  if (options.ranks < 1 || options.ranks > kMaxRanks) {
    throw_invalid("the number of ranks is {}; it must be from 1 to {}", options.ranks, kMaxRanks);
  }
  if (options.command.empty()) throw_invalid("there is no program to run");
  if (!(options.kill_after_seconds >= 0 && options.kill_after_seconds <= kLongestKillAfter)) {
    throw_invalid("--kill-after is {}; it must be from 0 to {} seconds", options.kill_after_seconds,
                  kLongestKillAfter);
  }
}

// The parent holds the other end of the socket, which shows whether it has died already.
void die_with_parent(int socket) {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0) throw_system("watch the parent process", errno);
  pollfd hang_up{.fd = socket, .events = 0, .revents = 0};
  if (poll(&hang_up, 1, 0) != 0) throw_invalid("nobody reads the reports on descriptor {}", socket);
}

struct Ending {
  // The supervisor's.
  int wait_status = 0;
  bool interrupted = false;
};

Ending relay_signals(const HeldSignals& signals, pid_t supervisor) {
  Ending ending;
  while (waitpid(supervisor, &ending.wait_status, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&signals.events(), nullptr);
    if (signal < 0 || signal == SIGCHLD) continue;
    kill(supervisor, signal);
    if (signal == SIGINT) ending.interrupted = true;
    if (signal == SIGTSTP) {
      suspend_self();
      // With no shell to continue it, the kernel does not stop this process: nor may the ranks be.
      kill(supervisor, SIGCONT);
    }
  }
  return ending;
}

}  // namespace

int launch(const LaunchOptions& options) {
  check(options);
  if (options.report_to >= 0) die_with_parent(options.report_to);
  const bootstrap::JobPlan plan = plan_job(options);
  std::fflush(nullptr);
  const HeldSignals signals;
  const Subreaper subreaper;
  // A shell can hand down children, as for `> >(tee log)`.
  const ProcessIds earlier_children = list_children();

  const pid_t launcher = getpid();
  const pid_t supervisor = fork();
  if (supervisor < 0) throw_system("start the job", errno);
  if (supervisor == 0) supervise(options, plan, signals, launcher);

  const auto [wait_status, interrupted] = relay_signals(signals, supervisor);
  if (WIFEXITED(wait_status)) {
    // A shell leaves its loop only if the command died of the signal, which is held until return.
    if (interrupted && WEXITSTATUS(wait_status) == 128 + SIGINT) raise(SIGINT);
    return WEXITSTATUS(wait_status);
  }
  kill_children(earlier_children);
  throw Error(RF_ERROR_SYSTEM, fmt::format("the job's supervisor (pid {}) was killed by {}",
                                           supervisor, describe_signal(WTERMSIG(wait_status))));
}

}  // namespace rf::tools
