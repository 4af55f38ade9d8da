// The benchmark's own barrier, so that no library's barrier speed enters another call's time.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/clock.hpp"
#include "bench/backend.hpp"

namespace rf::bench {

// One rank's account of a sample. All processes of a host share the clock.
struct Report {
  Clock::time_point start{};
  Clock::time_point end{};
  uint64_t wrong = 0;
};

// All ranks' accounts.
struct Summary {
  Clock::time_point first_start = Clock::time_point::max();
  Clock::time_point last_start = Clock::time_point::min();
  Clock::time_point last_end = Clock::time_point::min();
  uint64_t wrong = 0;
};

// Every rank calls every function. They throw rf::Error if a rank is gone or does not come in time.
class Fence {
 public:
  explicit Fence(Backend& backend);
  ~Fence();
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;

  void wait(Clock::duration timeout = std::chrono::minutes(10));
  // Waits, and gives every rank the same summary.
  Summary exchange(const Report& report);

  // The processors that any of the ranks may run on.
  [[nodiscard]] int processors() const { return processors_; }

 private:
  struct Header;
  struct Seat;
  struct Unmap {
    size_t bytes;
    void operator()(Header* header) const;
  };

  [[nodiscard]] Seat& seat(int rank) const;
  [[nodiscard]] bool all_arrived() const;
  void check_absent_ranks(Clock::duration waited, Clock::duration timeout) const;

  Backend& backend_;
  int rank_;
  int ranks_;
  // A header, then a seat for each rank.
  std::unique_ptr<Header, Unmap> shared_;
  uint64_t generation_ = 0;
  int processors_ = 0;
};

}  // namespace rf::bench
