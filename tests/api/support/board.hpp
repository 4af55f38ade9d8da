// The memory through which a job's ranks and their launcher watch each other.
#pragma once

#include <rankfold/rankfold.h>
#include <sys/mman.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <limits>
#include <new>

namespace rf::test {

// A T that stays shared across fork. Declare it before the ranks start.
template <typename T>
class Shared {
 public:
  Shared() {
    void* memory =
        mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    value_ = new (memory) T{};
  }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  ~Shared() { munmap(value_, sizeof(T)); }

  T& operator*() const { return *value_; }
  T* operator->() const { return value_; }

 private:
  T* value_;
};

inline constexpr int kMostRanks = 64;
inline constexpr int kAllMeetings = std::numeric_limits<int>::max();

struct Seat {
  std::atomic<pid_t> process;
  std::atomic<pid_t> thread;
  std::atomic<int> meetings;  // kAllMeetings once the body is over.
  std::atomic<int> detours;   // Odd while the rank waits in the harness.
  std::atomic<bool> may_die;  // The test itself ends this rank early.
  std::atomic<bool> completed;
  std::atomic<bool> failed;
  std::atomic<bool> ended;

  void mark_ended() {
    meetings = kAllMeetings;
    ended = true;
  }
};

struct Board {
  int size;
  pid_t launcher;
  rf_unique_id id;
  std::atomic<bool> may_start;
  std::array<Seat, kMostRanks> seats;
};

}  // namespace rf::test
