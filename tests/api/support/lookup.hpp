// An embedding look-up that is large enough for several threads.
#pragma once

#include <numeric>
#include <rankfold/rankfold.hpp>
#include <vector>

namespace rf::test {

class Lookup {
 public:
  explicit Lookup(int64_t rows = 8192) : rows_(rows), table_(rows * kWidth), indices_(rows) {
    std::iota(table_.begin(), table_.end(), 0);
    std::iota(indices_.rbegin(), indices_.rend(), 0);
  }

  [[nodiscard]] rankfold::TensorPlan plan(const rankfold::TensorOptions& options = {}) const {
    return rankfold::TensorPlan::gather({table_, {rows_, kWidth}}, indices_, 0, 0,
                                        {nullptr, rankfold::Dtype::kI32, {rows_, kWidth}}, options);
  }

  [[nodiscard]] bool is_right(const rankfold::TensorPlan& plan) const {
    std::vector<int32_t> out(table_.size());
    plan.run({.x = table_.data(), .indices = indices_.data(), .out = out.data()});
    for (int64_t row = 0; row < rows_; ++row) {
      const int32_t* wanted = &table_[indices_[row] * kWidth];
      if (!std::equal(wanted, wanted + kWidth, &out[row * kWidth])) return false;
    }
    return true;
  }

  [[nodiscard]] bool is_right(const rankfold::TensorOptions& options) const {
    return is_right(plan(options));
  }

 private:
  static constexpr int64_t kWidth = 96;
  int64_t rows_;
  std::vector<int32_t> table_;
  std::vector<int32_t> indices_;
};

}  // namespace rf::test
