#include "async/driver.hpp"

#include <memory_resource>
#include <thread>

#include "async/service.hpp"
#include "device/loader.hpp"

namespace rf::async {

// The part of a wait in which the doorbells are armed. For a few queues it allocates nothing.
class Visit::LongWait {
 public:
  explicit LongWait(Queues queues) : queues_(queues) {
    patience_.reserve(queues.size());
    for (const auto& queue : queues_) patience_.push_back(queue->make_patience());
    arm();
  }

  void sleep(Duration nap) {
    os::Doorbells doorbells;
    for (size_t index = 0; index < queues_.size(); ++index) {
      nap = std::min(nap, queues_[index]->next_nap(patience_[index]));
      queues_[index]->prepare_to_sleep();
      doorbells.add(queues_[index]->doorbell());
    }
    doorbells.sleep(nap);
    arm();
  }

 private:
  static constexpr size_t kFewQueues = 16;

  void arm() const {
    for (const auto& queue : queues_) queue->doorbell().arm();
  }

  Queues queues_;
  alignas(engine::Patience) std::array<std::byte, kFewQueues * sizeof(engine::Patience)> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::vector<engine::Patience> patience_{&memory_};
};

Visit::Visit(Queues queues, const Request* wanted, Return next)
    : queues_(queues), wanted_(wanted), next_(next) {
  for (const auto& queue : queues_) queue->begin_visit();
}

Visit::~Visit() {
  for (const auto& queue : queues_) {
    queue->end_visit();
    if (queue->is_idle() || !queue->is_watched.load()) continue;
    nudge_service(next_ == Return::kUnknown && queue->has_urgent_work());
  }
}

bool Visit::poll() {
  bool progressed = false;
  blocked_ = nullptr;
  awaits_device_ = false;
  for (const auto& queue : queues_) {
    const Queue::Poll poll = queue->poll(wanted_);
    progressed |= poll.progressed;
    awaits_device_ |= poll.awaits_device;
    if (blocked_ == nullptr && poll.awaited && poll.awaited->peer >= 0) {
      blocked_ = queue.get();
      awaited_ = *poll.awaited;
    }
  }
  return progressed;
}

void Visit::set_going() {
  for (const auto& queue : queues_) {
    while (queue->poll(nullptr).progressed && queue->board().size() == 1) continue;
  }
}

void Visit::drive_until(const std::function<bool()>& is_over) {
  std::optional<engine::Pacer> pacer;
  const Queue* paced = nullptr;
  std::optional<LongWait> long_wait;
  while (!is_over()) {
    if (poll()) {
      paced = nullptr;
      long_wait.reset();
      continue;
    }
    if (blocked_ == nullptr) {
      // Another thread is running the callback. An empty request has no doorbell to tell of its
      // end.
      if (queues_.empty()) {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        continue;
      }
      blocked_ = queues_.front().get();
      awaited_ = {blocked_->board().rank()};
    }
    if (std::exchange(paced, blocked_) != blocked_) {
      pacer.emplace(blocked_->board(), blocked_->is_crowded());
    }
    if (pacer->pause(awaited_) || is_over()) continue;
    if (long_wait) {
      long_wait->sleep(awaits_device_ ? device::kPollingNap : kForever);
    } else {
      long_wait.emplace(queues_);
    }
  }
}

}  // namespace rf::async
