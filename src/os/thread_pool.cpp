#include "os/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "base/machine.hpp"
#include "base/settings.hpp"
#include "os/fork.hpp"
#include "os/futex.hpp"
#include "os/thread.hpp"

namespace rf::os {
namespace {

// A counter that threads wait on. They poll it for about as long as a few wake-ups take, which
// bridges the gap between the phases of a call, and then sleep.
class alignas(kApartBytes) Counter {
 public:
  std::atomic<uint32_t> value = 0;

  void wait_while(uint32_t unwanted) {
    constexpr int kSpins = 64;
    constexpr auto kPollTime = std::chrono::microseconds(200);
    const auto give_up = Clock::now() + kPollTime;
    do {
      for (int spin = 0; spin < kSpins; ++spin) {
        if (value.load() != unwanted) return;
        cpu_relax();
      }
      sched_yield();
    } while (Clock::now() < give_up);
    ++sleepers_;
    futex_wait(value, unwanted, kForever);
    --sleepers_;
  }

  // Call it after changing the value.
  void wake(int threads) {
    if (sleepers_.load() != 0) futex_wake(value, threads);
  }

 private:
  std::atomic<int> sleepers_ = 0;
};

class Pool {
 public:
  [[nodiscard]] bool try_run(int32_t count, rf_task task, void* context) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    grow(count - 1);
    place_workers(count);
    task_ = task;
    context_ = context;
    unfinished_.value = count - 1;
    untaken_.value = count - 1;
    untaken_.wake(count - 1);
    task(context, 0);
    run_untaken();
    while (const uint32_t unfinished = unfinished_.value) unfinished_.wait_while(unfinished);
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  void run_untaken() {
    for (uint32_t index = untaken_.value; index != 0;) {
      if (!untaken_.value.compare_exchange_weak(index, index - 1)) continue;
      task_(context_, static_cast<int32_t>(index));
      if (--unfinished_.value == 0) unfinished_.wake(1);
      index = untaken_.value;
    }
  }

  [[noreturn]] void serve() {
    for (;;) {
      run_untaken();
      untaken_.wait_while(0);
    }
  }

  void grow(size_t workers) {
    try {
      workers_.reserve(kMaxThreads);
      while (workers_.size() < workers) {
        workers_.push_back(start_thread("rankfold-pool", [this] { serve(); }));
        CPU_ZERO(&placement_);
      }
    } catch (const std::exception&) {
      // The threads that there are will do the work.
    }
  }

  // Workers follow the caller's mask, but keep off its processor: in a virtual machine the kernel
  // often wakes a thread beside its waker, although other processors are idle.
  void place_workers(int threads) {
    cpu_set_t cpus = allowed_cpus();
    const int own = sched_getcpu();
    if (own >= 0 && CPU_COUNT(&cpus) >= threads) CPU_CLR(own, &cpus);
    if (CPU_EQUAL(&cpus, &placement_)) return;
    for (std::thread& worker : workers_) {
      pthread_setaffinity_np(worker.native_handle(), sizeof cpus, &cpus);
    }
    placement_ = cpus;
  }

  Counter untaken_;
  Counter unfinished_;
  rf_task task_ = nullptr;
  void* context_ = nullptr;
  std::atomic<bool> busy_ = false;
  std::vector<std::thread> workers_;
  cpu_set_t placement_{};
};

}  // namespace

void run_on_pool(int32_t count, rf_task task, void* context) {
  if (count > 1 && process_local<Pool>().try_run(count, task, context)) return;
  for (int32_t index = 0; index < count; ++index) task(context, index);
}

}  // namespace rf::os
