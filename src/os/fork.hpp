// Keeps a forked child from using its parent's threads, locks and mappings.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace rf::os {

namespace detail {
extern std::atomic<uint32_t> fork_count;
}

// Remembers the process that made it.
class HomeProcess {
 public:
  HomeProcess();

  // False in a forked child.
  [[nodiscard]] bool is_current() const {
    return forks_ == detail::fork_count.load(std::memory_order_relaxed);
  }

 private:
  uint32_t forks_;
};

// Forks wait while one exists.
class ForkPause {
 public:
  ForkPause();
  ForkPause(const ForkPause&) = delete;
  ForkPause& operator=(const ForkPause&) = delete;
  ~ForkPause();

  // The descriptors that a forked child closes at once.
  [[nodiscard]] std::vector<int>& closed_in_child() const;
};

// The process's one T. A child gets a new one, since its parent's may have been locked at the fork.
// It is never destroyed, so it also serves destructors that run at exit.
template <typename T>
T& process_local() {
  struct Slot {
    HomeProcess home;
    Slot* inherited;  // Stays reachable, for leak checkers.
    T value;
  };
  static std::atomic<Slot*> current;
  Slot* slot = current.load(std::memory_order_acquire);
  if (slot != nullptr && slot->home.is_current()) return slot->value;
  auto* fresh = new Slot{{}, slot, {}};
  if (current.compare_exchange_strong(slot, fresh, std::memory_order_acq_rel)) return fresh->value;
  delete fresh;
  return slot->value;
}

}  // namespace rf::os
