// Each thread keeps the plans of its latest small calls, which take longer to plan than to run.
#pragma once

#include <rankfold/rankfold.h>

#include <cstdint>

#include "base/inline_vector.hpp"
#include "ops/plan.hpp"

namespace rf::capi {

// All that a plan depends on, unchecked, as a list of words.
class PlanKey {
 public:
  void add(int64_t word) {
    words_.push_back(word);
    hash_ = (hash_ * 31) + static_cast<uint64_t>(word);
  }
  void add(const rf_pool_window& window);
  // The tensor may be null. Returns false if it is too malformed to read.
  [[nodiscard]] bool add(const rf_tensor* tensor);

  bool operator==(const PlanKey&) const = default;

 private:
  // Enough for four tensors or three and a window, and for the other arguments.
  static constexpr size_t kMostWords = 90;

  uint64_t hash_ = 0;  // Compared first.
  InlineVector<int64_t, kMostWords> words_;
};

// Null if there is none. The plan lasts until this thread remembers another.
[[nodiscard]] const ops::Plan* find_recent_plan(const PlanKey& key);

void remember_plan(const PlanKey& key, ops::Plan plan);

}  // namespace rf::capi
