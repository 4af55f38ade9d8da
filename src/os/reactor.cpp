#include "os/reactor.hpp"

#include <sys/epoll.h>

#include <array>

#include "os/thread.hpp"

namespace rf::os {
namespace {

struct Current {
  std::mutex mutex;
  std::weak_ptr<Reactor> reactor;
};

constexpr uint64_t kWakeId = 0;

}  // namespace

std::shared_ptr<Reactor> Reactor::get() {
  auto& current = process_local<Current>();
  const std::scoped_lock lock(current.mutex);
  std::shared_ptr<Reactor> reactor = current.reactor.lock();
  if (!reactor) current.reactor = reactor = std::make_shared<Reactor>();
  return reactor;
}

Reactor::Reactor() : epoll_(ForkShield().adopt(epoll_create1(EPOLL_CLOEXEC))) {
  epoll_event event{EPOLLIN, {.u64 = kWakeId}};
  if (!epoll_ || epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, wake_.descriptor().get(), &event) != 0) {
    throw_system("set up epoll", errno);
  }
  thread_ = start_thread("rankfold-net", [this] { serve(); });
}

Reactor::~Reactor() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  wake_.raise();
  thread_.join();
}

void Reactor::serve() {
  std::array<epoll_event, 64> events{};
  std::unique_lock lock(mutex_);
  while (!is_stopping_) {
    const int limit = run_due_timers();
    sleeps_until_ = timers_.empty() ? Clock::time_point::max() : timers_.begin()->first;
    lock.unlock();
    int count = epoll_wait(epoll_.get(), events.data(), events.size(), limit);
    // The process has been stopped. What came meanwhile is read before any timer concludes that
    // nothing has.
    if (count < 0) count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
    lock.lock();
    sleeps_until_ = Clock::time_point::min();
    for (int index = 0; index < count; ++index) {
      const uint64_t id = events[index].data.u64;
      if (id == kWakeId) wake_.clear();
      if (const auto found = watches_.find(id); found != watches_.end()) run(found->second);
    }
  }
}

int Reactor::run_due_timers() {
  const Clock::time_point now = Clock::now();
  while (!timers_.empty() && timers_.begin()->first <= now) {
    auto [timer, job] = timers_.begin()->second;
    timer->cancel();
    run(std::move(job));
  }
  if (timers_.empty()) return -1;
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(timers_.begin()->first - Clock::now());
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX));
}

// By value, since the handler may destroy its owner.
void Reactor::run(std::shared_ptr<Job> job) {  // NOLINT(performance-unnecessary-value-param)
  try {
    try {
      job->handler();
    } catch (const std::exception& cause) {
      job->on_fault(cause);
    }
  } catch (const std::exception&) {
    return;  // There is not even the memory to tell of it. Those who wait will time out.
  }
}

Watch::Watch(const Service& service, int descriptor, Reactor::Handler handler, Interest interest)
    : reactor_(*service.reactor), descriptor_(descriptor), id_(++reactor_.last_id_) {
  auto job = std::make_shared<Reactor::Job>(Reactor::Job{std::move(handler), service.on_fault});
  set(interest);
  reactor_.watches_.emplace(id_, std::move(job));
}

Watch::~Watch() {
  if (interest_ != Interest())
    epoll_ctl(reactor_.epoll_.get(), EPOLL_CTL_DEL, descriptor_, nullptr);
  reactor_.watches_.erase(id_);
}

// Without interest a descriptor leaves the set, where each of its packets would cost a callback.
void Watch::set(Interest interest) {
  if (interest == interest_) return;
  int operation = interest_ == Interest() ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  if (interest == Interest()) operation = EPOLL_CTL_DEL;
  epoll_event event{(interest.read ? EPOLLIN : 0U) | (interest.write ? EPOLLOUT : 0U),
                    {.u64 = id_}};
  if (epoll_ctl(reactor_.epoll_.get(), operation, descriptor_, &event) != 0) {
    throw_system("watch a socket", errno);
  }
  interest_ = interest;
}

Timer::Timer(const Service& service, Reactor::Handler handler)
    : reactor_(*service.reactor),
      job_(std::make_shared<Reactor::Job>(Reactor::Job{std::move(handler), service.on_fault})) {}

void Timer::start(Duration delay) {
  const Clock::time_point due = Clock::now() + delay;
  if (entry_ && (*entry_)->first <= due) return;
  cancel();
  entry_ = reactor_.timers_.emplace(due, std::pair(this, job_));
  if (due < reactor_.sleeps_until_) {
    reactor_.sleeps_until_ = due;
    reactor_.wake_.raise();
  }
}

void Timer::cancel() {
  if (entry_) reactor_.timers_.erase(*entry_);
  entry_.reset();
}

}  // namespace rf::os
