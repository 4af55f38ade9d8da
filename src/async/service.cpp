#include "async/service.hpp"

#include <algorithm>
#include <vector>

#include "async/thread_state.hpp"
#include "device/loader.hpp"
#include "os/thread.hpp"

namespace rf::async {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

// It shares its core with the program, so it spins only for about as long as waking takes.
constexpr Duration kSpinTime = microseconds(20);
constexpr Duration kShortestNap = microseconds(500);
constexpr Duration kLongestNap = milliseconds(50);
// Not for ever: a retiring thread can miss its ring if its successor arms the doorbell again.
constexpr Duration kIdleNap = milliseconds(1000);

class Service {
 public:
  void watch(const std::shared_ptr<Queue>& queue) {
    const std::scoped_lock lock(mutex_);
    if (queue->is_watched.load()) return;
    queues_.reserve(queues_.size() + 1);
    if (!thread_.joinable()) {
      thread_ = os::start_thread("rankfold-async", [this, term = term_] { serve(term); });
    }
    queues_.push_back(queue);
    ++changes_;
    queue->is_watched.store(true);
  }

  void stop_watching(Queue& queue) {
    std::thread retired;
    {
      const std::scoped_lock lock(mutex_);
      queue.is_watched.store(false);
      std::erase_if(queues_, [&](const auto& one) { return one.get() == &queue; });
      if (queues_.empty()) {
        retired = std::move(thread_);
        ++term_;
      }
      ++changes_;
    }
    nudge(true);
    if (retired.joinable()) is_in_callback() ? retired.detach() : retired.join();
  }

  void nudge(bool is_urgent) {
    ++nudges_;
    if (is_urgent || is_dozing_.load()) doorbell_.ring();
  }

 private:
  struct Round {
    bool progressed = false;
    bool waits_for_peers = false;
    bool has_work = false;
    bool awaits_device = false;
  };

  void serve(uint64_t term) {
    std::vector<std::shared_ptr<Queue>> queues;
    uint64_t changes = UINT64_MAX;
    uint64_t nudges = 0;
    Clock::time_point last_progress;
    Clock::time_point last_news = Clock::now();
    for (bool may_sleep = false;;) {
      if (may_sleep) doorbell_.arm();
      if (const uint64_t count = nudges_.load(); std::exchange(nudges, count) != count) {
        last_news = Clock::now();
      }
      if (changes != changes_.load()) {
        const std::scoped_lock lock(mutex_);
        if (term != term_) return;
        changes = changes_.load();
        queues = queues_;
      }
      os::Doorbells doorbells;
      doorbells.add(doorbell_);
      const Round round = poll(queues, may_sleep ? &doorbells : nullptr);
      const Clock::time_point now = Clock::now();
      if (round.progressed) last_news = last_progress = now;
      if (may_sleep && !round.progressed) sleep(doorbells, now - last_news, round, nudges);
      may_sleep = !round.progressed && (!round.waits_for_peers || now - last_progress > kSpinTime);
    }
  }

  static Round poll(Queues queues, os::Doorbells* doorbells) {
    Round round;
    for (const auto& queue : queues) {
      if (queue->is_idle()) continue;
      round.has_work = true;
      if (queue->has_visitors()) continue;
      if (doorbells != nullptr) {
        queue->doorbell().arm();
        doorbells->add(queue->doorbell());
      }
      const Queue::Poll poll = queue->poll(nullptr);
      if (doorbells != nullptr && !poll.progressed) queue->prepare_to_sleep();
      round.progressed |= poll.progressed;
      round.awaits_device |= poll.awaits_device;
      round.waits_for_peers |= poll.awaited.has_value();
    }
    return round;
  }

  // A nap that is longer than the shortest ends at any nudge.
  void sleep(os::Doorbells& doorbells, Duration quiet, const Round& round, uint64_t nudges) {
    if (round.awaits_device) {
      doorbells.sleep(device::kPollingNap);
      return;
    }
    Duration nap = std::clamp(quiet / 4, kShortestNap, kLongestNap);
    if (nap > kShortestNap) {
      if (!round.has_work) nap = kIdleNap;
      is_dozing_.store(true);
    }
    if (nap == kShortestNap || nudges_.load() == nudges) doorbells.sleep(nap);
    is_dozing_.store(false);
  }

  os::Doorbell doorbell_{};
  std::atomic<uint64_t> nudges_ = 0;
  std::atomic<uint64_t> changes_ = 0;
  std::atomic<bool> is_dozing_ = false;

  std::mutex mutex_;
  std::vector<std::shared_ptr<Queue>> queues_;
  std::thread thread_;
  uint64_t term_ = 0;  // A thread serves for one.
};

}  // namespace

void watch(const std::shared_ptr<Queue>& queue) {
  // Nobody would stop the watch of a queue whose communicator has gone.
  if (!queue->is_watched.load() && !queue->is_sealed()) os::process_local<Service>().watch(queue);
}

void stop_watching(Queue& queue) {
  if (queue.is_watched.load()) os::process_local<Service>().stop_watching(queue);
}

void nudge_service(bool is_urgent) noexcept { os::process_local<Service>().nudge(is_urgent); }

}  // namespace rf::async
