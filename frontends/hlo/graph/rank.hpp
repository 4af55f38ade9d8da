// What the steps of a program know of the rank that runs them.
#pragma once

#include <functional>

#include "lowering/lowering.hpp"

namespace rf::hlo {

// Runs between steps. It throws to end the program.
using Poll = std::function<void()>;

using OwnedComm = std::unique_ptr<rf_comm, void (*)(rf_comm*)>;

class Rank {
 public:
  // A collective, which makes the splits. world is borrowed, and may be null for a single rank.
  Rank(const Lowering& lowering, rf_comm* world, Poll poll = nullptr);

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] int replica() const { return number_ / partitions_; }
  [[nodiscard]] int partition() const { return number_ % partitions_; }
  // Null if this rank is in none of that split's groups.
  [[nodiscard]] rf_comm* channel(int index) const;
  // Its share of the processors that it may use.
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] rf_tensor_options kernel_options(rf_out_of_range out_of_range) const;

  void poll() const;
  // Ends the calls that other ranks make with this one.
  void abort() const;

  int64_t checks_passed = 0;
  // A user op runs within the library, where a poll might call into it.
  bool is_in_user_op = false;

 private:
  OwnedComm own_world_{nullptr, rf_comm_destroy};
  rf_comm* world_;
  std::vector<OwnedComm> splits_;
  int number_ = 0;
  int partitions_;
  int threads_ = 1;
  Poll poll_;
};

// Calls run for all ranks of the grid at once, and throws the failure that came first.
void run_on_threads(const Lowering& lowering, const std::function<void(Rank&)>& run);

}  // namespace rf::hlo
