// Nothing is read from x. Either out is empty, and the indices are only checked, or the axis is
// empty, and every index is outside it.
#include <algorithm>

#include "kernels/gather/gather_kernels.hpp"
#include "ops/gather/variants.hpp"

namespace rf::ops::gather {
namespace {

class CheckOnly final : public Work {
 public:
  CheckOnly(const Cells& cells, Planner& planner)
      : rule_(cells.rule),
        check_(planner.kernel(kernels::kCheckIndices,
                              {.index_dtype = static_cast<uint8_t>(rule_.dtype)})) {
    const auto add = [&](const Loop& loop) {
      if (loop.index != 0) append_loop(loops_, {loop.size, 0, loop.index / cells.index_bytes, 0});
    };
    std::ranges::for_each(cells.outer, add);
    add(cells.lines);
    add(cells.inner);
    close_loops(loops_);
  }

  [[nodiscard]] bool run(const Buffers& buffers, const Team& /*team*/) const override {
    return rule_.out_of_range != RF_INDEX_ERROR || check(loops_.begin(), buffers.indices);
  }

 private:
  [[nodiscard]] bool check(const Loop* loop, const std::byte* indices) const {
    if (loop + 1 == loops_.end()) return check_(rule_, indices, loop->index, loop->size);
    const int64_t stride = loop->index * kernels::index_bytes(rule_.dtype);
    for (int64_t i = 0; i < loop->size; ++i) {
      if (!check(loop + 1, indices + (i * stride))) return false;
    }
    return true;
  }

  kernels::IndexRule rule_;
  kernels::CheckIndices* check_;
  Loops loops_;
};

// A gather from a table of one zero, with one index, which is zero too.
class Zeros final : public Work {
 public:
  Zeros(Cells cells, Planner& planner) {
    // An empty x has no strides, so each cell is one element.
    for (Loop& loop : cells.outer) loop.index = 0;
    cells.lines.index = cells.inner.index = 0;
    cells.rule = {RF_I32, RF_INDEX_UNCHECKED, false, 1};
    fill_ = kStrided.plan(cells, planner);
  }

  [[nodiscard]] bool run(const Buffers& buffers, const Team& team) const override {
    static constexpr std::array<std::byte, kernels::kWidestElement> kZero{};
    return fill_->run({.x = kZero.data(), .indices = kZero.data(), .out = buffers.out}, team);
  }

 private:
  std::unique_ptr<Work> fill_;
};

}  // namespace

std::unique_ptr<Work> plan_empty(const Cells& cells, Planner& planner) {
  if (cells.count == 0 || cells.rule.out_of_range == RF_INDEX_ERROR) {
    return std::make_unique<CheckOnly>(cells, planner);
  }
  return std::make_unique<Zeros>(cells, planner);
}

}  // namespace rf::ops::gather
