// The thread pool, seen from outside. Each test runs in a child process, which has no pool yet.
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "api/support/lookup.hpp"
#include "api/support/process_state.hpp"

namespace rf::test {
namespace {

void in_child(const std::function<void()>& body) {
  constexpr int kTimeLimitSeconds = 60;
  const pid_t child = fork();
  if (child == 0) {
    alarm(kTimeLimitSeconds);
    [&]() noexcept { body(); }();
    _exit(0);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

// A child's EXPECT would be lost.
void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "not so: %s\n", what);
  _exit(1);
}

std::vector<pid_t> other_threads() {
  std::vector<pid_t> threads;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) {
    const pid_t thread = std::stoi(entry.path().filename());
    if (thread != gettid()) threads.push_back(thread);
  }
  return threads;
}

cpu_set_t pin_to_this_processor() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  require(sched_setaffinity(0, sizeof one, &one) == 0, "the thread can be pinned");
  return one;
}

TEST(ThreadPool, StartsOnNeedAndSleepsWhenIdle) {
  in_child([] {
    require(Lookup(50).is_right({.threads = 3}) && thread_count() == 1, "a small call starts none");
    const Lookup lookup;
    for (int round = 0; round < 3; ++round) {
      require(lookup.is_right({.threads = 3}) && thread_count() == 3, "there are two workers");
      for (const pid_t worker : other_threads()) {
        while (thread_state(getpid(), worker) != 'S') std::this_thread::yield();
      }
    }
  });
}

TEST(ThreadPool, TakesNoSignals) {
  in_child([] {
    require(Lookup().is_right({.threads = 3}), "the result is right");
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &fatal, nullptr);
    kill(getpid(), SIGUSR1);
    require(sigwaitinfo(&fatal, nullptr) == SIGUSR1, "the signal is left for this thread");
  });
}

TEST(ThreadPool, IsNotStartedForACallerWithOneProcessor) {
  in_child([] {
    unsetenv("RANKFOLD_THREADS");
    pin_to_this_processor();
    require(Lookup().is_right(rankfold::TensorOptions()) && thread_count() == 1, "none starts");
  });
}

TEST(ThreadPool, FollowsTheCallersAffinityMask) {
  in_child([] {
    const Lookup lookup;
    require(lookup.is_right({.threads = 3}), "the result is right");
    const cpu_set_t allowed = pin_to_this_processor();
    require(lookup.is_right({.threads = 3}), "the result is right on one processor");
    for (const pid_t worker : other_threads()) {
      cpu_set_t mask;
      sched_getaffinity(worker, sizeof mask, &mask);
      require(CPU_EQUAL(&mask, &allowed), "the worker has moved");
    }
  });
}

#ifndef __SANITIZE_ADDRESS__  // Its allocator is not safe across fork, and needs address space.

TEST(ThreadPool, AChildForkedDuringACallGetsItsOwn) {
  const Lookup lookup;
  const rankfold::TensorPlan plan = lookup.plan({.threads = 2});
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(lookup.is_right(plan));
  });
  for (int child = 0; child < 20; ++child) {
    in_child([&] { require(lookup.is_right(plan) && thread_count() == 2, "the plan still runs"); });
  }
}

TEST(ThreadPool, TheCallerDoesTheWorkIfNoThreadCanStart) {
  in_child([] {
    const Lookup lookup;
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, size_t{1} << 60);
    pthread_setattr_default_np(&impossible);
    require(lookup.is_right({.threads = 3}) && thread_count() == 1, "the caller works alone");
  });
}

#endif

}  // namespace
}  // namespace rf::test
