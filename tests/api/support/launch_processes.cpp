// Ranks as forked processes. None outlives the job, and neither does anything that they fork.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>
#include <vector>

#include "api/support/process_state.hpp"
#include "api/support/ranks.hpp"

namespace {
bool is_forked_rank = false;
}

// To LeakSanitizer, what the parent's other threads hold looks lost in a rank that calls exit.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int __lsan_is_turned_off() {
  return is_forked_rank ? 1 : 0;
}

namespace rf::test {
namespace {

// GoogleTest prints a rank's failures itself. This tells the launcher, even if the rank then dies.
class FailureRelay : public testing::EmptyTestEventListener {
 public:
  explicit FailureRelay(Seat& seat) : seat_(seat) {}
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.failed()) seat_.failed = true;
  }

 private:
  Seat& seat_;
};

[[noreturn]] void become_rank(Board& board, int rank, const Body& body, pid_t launcher) {
  is_forked_rank = true;
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != launcher) _exit(1);
  // A test runner may ignore SIGPIPE, which would hide one that the library raises.
  static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
  testing::UnitTest::GetInstance()->listeners().Append(new FailureRelay(board.seats.at(rank)));
  // A rank that called the launcher's rendezvous would wake its thread during a later fork.
  while (!board.may_start) std::this_thread::sleep_for(std::chrono::microseconds(100));
  Rank(board, rank).run(body);
  _exit(0);
}

// Leaves the process a zombie, as a careless parent would, and so keeps its id reserved.
bool has_exited(pid_t process) {
  siginfo_t info{};
  return waitid(P_PID, process, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void watch(Board& board, const std::vector<pid_t>& processes) {
  const auto deadline = std::chrono::steady_clock::now() + kTimeLimit;
  size_t running = processes.size();
  while (running > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    for (size_t rank = 0; rank < processes.size(); ++rank) {
      Seat& seat = board.seats.at(rank);
      if (seat.ended || !has_exited(processes[rank])) continue;
      seat.mark_ended();
      --running;
    }
  }
}

// Ends a rank's whole process group, and returns the rank's wait status.
int reap(pid_t process) {
  kill(-process, SIGKILL);
  int status = 0;
  waitpid(process, &status, 0);
  while (waitpid(-process, nullptr, 0) > 0) {
  }
  return status;
}

void judge(const Seat& seat, size_t rank, int status) {
  const bool exited_cleanly = WIFEXITED(status) && WEXITSTATUS(status) == 0;
  const bool killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  const bool as_planned =
      seat.may_die ? exited_cleanly || killed : exited_cleanly && seat.completed;
  EXPECT_FALSE(seat.failed) << "rank " << rank << " failed, as printed above";
  if (!seat.ended) {
    ADD_FAILURE() << "rank " << rank << " hangs";
  } else if (!as_planned) {
    ADD_FAILURE() << "rank " << rank << " ended early, with "
                  << (WIFSIGNALED(status) ? "signal " : "exit status ")
                  << (WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
  }
}

}  // namespace

const char* launcher_name() { return "Processes"; }

void launch(Board& board, const Body& body) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);         // Inherit the ranks' orphans, to reap them.
  static_cast<void>(std::fflush(nullptr));  // Or each rank would print what is buffered.
  await_other_threads_asleep();
  const pid_t launcher = getpid();
  std::vector<pid_t> processes;
  for (int rank = 0; rank < board.size; ++rank) {
    const pid_t process = fork();
    if (process == 0) become_rank(board, rank, body, launcher);
    if (process < 0) break;
    setpgid(process, process);
    processes.push_back(process);
  }
  if (std::ssize(processes) == board.size) {
    board.may_start = true;
    watch(board, processes);
  } else {
    ADD_FAILURE() << "cannot fork rank " << processes.size();
  }
  for (size_t rank = 0; rank < processes.size(); ++rank) {
    judge(board.seats.at(rank), rank, reap(processes[rank]));
  }
}

}  // namespace rf::test
