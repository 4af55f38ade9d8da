// The library as a guest in its process: forks, signals and restrictions.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <functional>
#include <thread>
#include <vector>

#include "api/support/effort.hpp"
#include "api/support/process_state.hpp"
#include "api/support/request.hpp"
#include "api/support/shrink.hpp"

namespace rf::test {
namespace {

pid_t fork_child(const std::function<void()>& work) {
  await_other_threads_asleep();
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  EXPECT_GT(child, 0);
  return child;
}

void run_in_child(const std::function<void()>& work) {
  const pid_t child = fork_child(work);
  int status = -1;
  if (child > 0) waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Fork, ChildThatExitsOrDestroysItsCopyDisturbsNothing) {
  run_ranks(3, [](Rank& self) {
    // The sockets that UCX opens for itself are beyond the library's reach.
    run_in_child([] { EXPECT_TRUE(wiring().network() == "ucx" || internet_sockets().empty()); });
    expect_usable(self.comm);
    run_in_child([&] { rf_comm_destroy(self.comm); });
    self.meet();
    if (self.rank == 0) self.await_others_blocked();
    expect_usable(self.comm);
    expect_correct(self.comm, {kAllToAll, 500000});
    expect_ok(rf_comm_finalize(self.comm));
  });
}

TEST(Fork, ChildLeavesItsParentsRequestsAloneAndCanMakeItsOwn) {
  if (wiring().network() == "ucx") GTEST_SKIP() << "UCX does not survive a fork";
  const rf_unique_id id = make_id();
  run_ranks(2, [&](Rank& self) {
    Trial trial(self.comm, {kAllReduce, 300000});
    Completion completion;
    Request request;
    if (self.rank == 0) request = start(trial, {.completion = &completion});
    run_in_child([&] {
      const Comm own = join(id, self.rank, self.size);
      for (const Style style : kStyles) expect_correct_as(style, own.get(), {kScan, 300000}, style);
      request.reset();
      rf_comm_destroy(self.comm);
      EXPECT_EQ(completion.runs(), 0);
    });
    self.meet();
    if (self.rank == 1) request = start(trial, {.completion = &completion});
    self.await([&] { return completion.runs() > 0; });
    expect_ends_correctly(request, trial);
    expect_ok(rf_comm_finalize(self.comm));
  });
}

TEST(Fork, ChildDoesNotHideItsParentsDeath) {
  for (const int victim : {0, 2}) {
    run_ranks(3, [&](Rank& self) {
      if (self.rank == victim) {
        fork_child([] { sleep(2 * kTimeLimit.count()); });  // The launcher ends it.
        self.await_others_blocked();
        self.kill(victim);
      }
      expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_PEER_LOST);
      expect_ended_by(self.comm, RF_ERROR_PEER_LOST, {victim});
      EXPECT_EQ(rf_comm_size(expect_shrink(self.comm, RF_OK).get()), 2);
    });
  }
}

TEST(Fork, ChildrenCanMakeTheirOwnCommunicator) {
  if (wiring().network() == "ucx") GTEST_SKIP() << "UCX does not survive a fork";
  const rf_unique_id id = make_id();
  run_ranks(2, [&](Rank& self) {
    run_in_child([&] {
      const Comm comm = join(id, self.rank, self.size);
      expect_usable(comm.get());
      self.meet();
      if (self.rank == 1) _exit(0);
      expect_error(rf_barrier(comm.get(), nullptr), RF_ERROR_PEER_LOST);
    });
    expect_usable(self.comm);
  });
}

// Without SA_RESTART, so that the signal interrupts system calls.
void handle(int signal_number, void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  ASSERT_EQ(sigaction(signal_number, &action, nullptr), 0);
}

TEST(Signals, HandlerCanAbort) {
  static std::atomic<rf_comm*> comm;
  run_ranks(3, [](Rank& self) {
    comm = self.comm;
    handle(SIGUSR1, [](int) { rf_comm_abort(comm); });
    self.meet();
    if (self.rank == 2) {
      self.await_others_blocked();
      self.signal(0, SIGUSR1);
    } else {
      expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_ABORTED, {"rank 0"});
    }
  });
}

TEST(Signals, StormInterruptsNothing) {
  run_unconnected_ranks(3, [](Rank& self) {
    handle(SIGALRM, [](int) {});
    const itimerval often = {{0, 500}, {0, 500}};
    ASSERT_EQ(setitimer(ITIMER_REAL, &often, nullptr), 0);
    if (self.rank == 1) self.await_others_blocked();
    if (!expect_ok(self.connect())) return;
    if (self.rank == 1) self.await_others_blocked();
    expect_correct(self.comm, {kAllToAll, 500000});
    expect_members(self, expect_shrink(self.comm, RF_OK), {0, 1, 2});
  });
}

TEST(Signals, StormDoesNotPostponeATimeout) {
  run_ranks(2, [](Rank& self) {
    if (self.rank == 1) return;
    handle(SIGALRM, [](int) {});
    const itimerval often = {{0, 500}, {0, 500}};
    ASSERT_EQ(setitimer(ITIMER_REAL, &often, nullptr), 0);
    expect_error(Trial(self.comm, {kBarrier}).run(kShortTimeout), RF_ERROR_TIMEOUT);
  });
}

TEST(Signals, HelperThreadTakesNone) {
  run_ranks(2, [](Rank& self) {
    expect_correct_as(kCalledBack, self.comm, {kAllReduce, 300000}, 0);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    ASSERT_EQ(pthread_sigmask(SIG_BLOCK, &signals, nullptr), 0);
    self.signal(self.rank, SIGTERM);  // Fatal if any thread accepts it.
    expect_usable(self.comm);
    EXPECT_EQ(sigwaitinfo(&signals, nullptr), SIGTERM);
  });
}

// Each signal's handler, and whether this thread blocks it.
std::vector<uintptr_t> signal_settings() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  std::vector<uintptr_t> settings;
  for (int signal_number = 1; signal_number < NSIG; ++signal_number) {
    struct sigaction action = {};
    sigaction(signal_number, nullptr, &action);
    settings.push_back(reinterpret_cast<uintptr_t>(action.sa_handler));
    settings.push_back(sigismember(&blocked, signal_number));
  }
  return settings;
}

TEST(Manners, PrintsNothingAndInstallsNoHandler) {
  run_unconnected_ranks(3, [](Rank& self) {
    const std::vector<uintptr_t> before = signal_settings();
    const int output = memfd_create("output", 0);
    const int real_output = dup(STDOUT_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);

    expect_ok(self.connect());
    expect_usable(self.comm);
    self.meet();
    if (self.rank == 0) self.kill(0);
    expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_PEER_LOST);
    expect_members(self, expect_shrink(self.comm, RF_OK), {1, 2});
    EXPECT_TRUE(signal_settings() == before);
    self.leave();

    std::fflush(nullptr);
    dup2(real_output, STDOUT_FILENO);
    std::array<char, 4096> text{};
    EXPECT_EQ(pread(output, text.data(), text.size() - 1, 0), 0) << text.data();
  });
}

TEST(Restrictions, LargeCallsWorkWhereOneRankMayNotReadOthersMemory) {
  run_unconnected_ranks(3, [](Rank& self) {
    if (self.rank == 1) forbid_system_call(SYS_process_vm_readv);
    if (!expect_ok(self.connect())) return;
    for (const Function function : kDataCollectives) {
      expect_correct(self.comm, call_of_size(function, 6 * kMiB, self.size));
    }
    if (self.rank == 0) expect_correct(self.comm, send_to(1, kMiB));
    if (self.rank == 1) expect_correct(self.comm, recv_from(0, kMiB));
  });
}

// Connects with room for only so many more descriptors.
rf_status connect_with_spare_descriptors(Rank& self, int spare) {
  const int lowest_free = dup(STDOUT_FILENO);
  close(lowest_free);
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit tight = {.rlim_cur = static_cast<rlim_t>(lowest_free + spare),
                        .rlim_max = usual.rlim_max};
  EXPECT_EQ(setrlimit(RLIMIT_NOFILE, &tight), 0);
  const rf_status status = self.connect();
  setrlimit(RLIMIT_NOFILE, &usual);
  return status;
}

// Gives the status of the rank that is short of descriptors.
rf_status create_with_spare_descriptors(int poor_rank, int spare) {
  SCOPED_TRACE(std::to_string(spare) + " spare descriptors");
  const Shared<std::atomic<rf_status>> outcome;
  run_unconnected_ranks(2, [&](Rank& self) {
    const auto before = open_descriptors();
    rf_status status = RF_OK;
    if (self.rank == poor_rank) {
      status = *outcome = connect_with_spare_descriptors(self, spare);
      if (status != RF_OK) expect_error(status, RF_ERROR_SYSTEM, {"open files"});
    } else {
      // A rank that cannot even open a socket has no way to tell this one.
      rf_comm_options options = with_timeout();
      options.on_wait_context = &*outcome;
      options.on_wait = [](void* other) { return static_cast<std::atomic<int>*>(other)->load(); };
      status = self.connect(options);
    }
    self.meet();
    if (*outcome == RF_OK && expect_ok(status)) expect_usable(self.comm);
    self.leave();
    EXPECT_EQ(open_descriptors(), before);
  });
  return *outcome;
}

TEST(Restrictions, TooFewDescriptorsIsASystemErrorAndLeaksNone) {
  if (kSanitized) GTEST_SKIP() << "UBSan needs a pipe of its own to check a virtual call";
  for (const int poor_rank : {0, 1}) {
    int spare = 0;
    while (create_with_spare_descriptors(poor_rank, spare) != RF_OK) ASSERT_LT(++spare, 32);
    EXPECT_GT(spare, 0);
  }
}

TEST(Fork, DuringCreationLeavesTheChildNoSocket) {
  run_unconnected_ranks(2, [](Rank& self) {
    struct Forker {
      Rank& self;
      pid_t child = 0;
    } forker{self};
    rf_comm_options options = with_timeout();
    options.on_wait_context = &forker;
    options.on_wait = [](void* context) {
      Forker& state = *static_cast<Forker*>(context);
      if (state.self.rank == 0 && state.child == 0) {
        state.child = fork_child([] { sleep(kTimeLimit.count()); });
        state.self.meet();
      }
      return 0;
    };
    if (self.rank == 1) self.meet();
    expect_ok(self.connect(options));
    expect_usable(join(self.id, self.rank, self.size, with_timeout(20)).get());
    if (forker.child > 0) {
      kill(forker.child, SIGKILL);
      waitpid(forker.child, nullptr, 0);
    }
  });
}

TEST(Cancellation, StaysPendingThroughEveryCall) {
  run_unconnected_ranks(2, [](Rank& self) {
    rf_status status = RF_ERROR_INTERNAL;
    std::jthread([&] {
      pthread_cancel(pthread_self());
      rf_comm* comm = nullptr;
      rf_status result = create(&self.id, self.rank, self.size, with_timeout(), &comm);
      if (result == RF_OK) result = rf_barrier(comm, nullptr);
      rf_comm_destroy(comm);
      pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
      status = result;
    }).join();
    expect_ok(status);
  });
}

}  // namespace
}  // namespace rf::test
