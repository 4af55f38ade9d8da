// The thread that serves a process's sockets while the program does other things. It exists for
// as long as somebody holds it.
//
// Handlers run on that thread with the reactor locked, and may destroy their own Watch or Timer.
// Any other thread must hold the lock while it uses or destroys one.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "os/event.hpp"

namespace rf::os {

class Reactor {
 public:
  using Handler = std::function<void()>;
  // Is given what a handler throws.
  using FaultHandler = std::function<void(const std::exception&)>;

  // The last holder must not let go within a handler, or in a forked child.
  [[nodiscard]] static std::shared_ptr<Reactor> get();

  Reactor();
  Reactor(const Reactor&) = delete;
  Reactor& operator=(const Reactor&) = delete;
  ~Reactor();

  [[nodiscard]] std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

 private:
  friend class Watch;
  friend class Timer;

  struct Job {
    Handler handler;
    FaultHandler on_fault;
  };
  using Timers = std::multimap<Clock::time_point, std::pair<class Timer*, std::shared_ptr<Job>>>;

  void serve();
  // Gives the milliseconds until the next, or -1.
  int run_due_timers();
  static void run(std::shared_ptr<Job> job);

  Descriptor epoll_;
  WakeDescriptor wake_;
  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Job>> watches_;
  uint64_t last_id_ = 0;
  Timers timers_;
  Clock::time_point sleeps_until_ = Clock::time_point::min();
  bool is_stopping_ = false;
  std::thread thread_;
};

// A reactor, and who hears of the faults of some of its handlers. Cheap to copy.
struct Service {
  Reactor* reactor;
  Reactor::FaultHandler on_fault;
};

struct Interest {
  bool read = false;
  bool write = false;

  bool operator==(const Interest&) const = default;
};

// Runs a handler for as long as a descriptor is ready or has ended. The descriptor must outlive it.
class Watch {
 public:
  Watch(const Service& service, int descriptor, Reactor::Handler handler,
        Interest interest = {.read = true});
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  void set(Interest interest);

 private:
  Reactor& reactor_;
  int descriptor_;
  uint64_t id_;
  Interest interest_;
};

class Timer {
 public:
  Timer(const Service& service, Reactor::Handler handler);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  // Has the handler run once, after delay or when it was already due to, whichever comes first.
  void start(Duration delay);
  void cancel();

 private:
  friend class Reactor;

  Reactor& reactor_;
  std::shared_ptr<Reactor::Job> job_;
  std::optional<Reactor::Timers::iterator> entry_;
};

}  // namespace rf::os
