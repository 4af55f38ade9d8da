// The calls, bytes and times of one rank, over all its communicators.
#pragma once

#include <array>
#include <atomic>

#include "engine/observer.hpp"

namespace rf::observe {

// Any thread may use it. It takes no lock, so that it can be printed while the process exits.
class Statistics {
 public:
  explicit Statistics(int rank) : rank_(rank) {}
  Statistics(const Statistics&) = delete;
  Statistics& operator=(const Statistics&) = delete;
  ~Statistics() { print(); }

  void add_wait(const engine::Activity& activity, Duration length);
  void add_call(const engine::Activity& activity, Duration length);

  // To standard error, only once, and only if there were calls.
  void print() noexcept;

 private:
  struct Row {
    std::atomic<const char*> name;
    std::atomic<uint64_t> calls;
    std::atomic<uint64_t> bytes;
    std::atomic<int64_t> nanoseconds;
    std::atomic<int64_t> waited_nanoseconds;
  };

  [[nodiscard]] Row& row_of(const engine::Activity& activity);

  int rank_;
  std::array<Row, kCollectives.size() + 2> rows_{};  // Then send and recv.
  std::atomic<bool> printed_ = false;
};

}  // namespace rf::observe
