// Nothing is read from x. Either out is empty, and the indices are only checked, or the axis is
// empty, and every index is outside it.
#include "ops/gather/variants.hpp"

namespace rf::ops::gather {
namespace {

class CheckOnly final : public Work {
 public:
  CheckOnly(const GatherProblem& problem, Planner& planner)
      : rule_(problem.rule),
        check_(planner.kernel(kernels::kCheckIndices,
                              {.index_dtype = static_cast<uint8_t>(rule_.dtype)})) {
    for (const Loop& loop : problem.loops) {
      if (loop.index != 0) append_loop(loops_, {loop.size, 0, loop.index, 0});
    }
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
  Zeros(GatherProblem problem, Planner& planner) {
    for (Loop& loop : problem.loops) loop.table = loop.index = 0;
    problem.axis_stride = 0;
    problem.rule = {RF_I32, RF_INDEX_UNCHECKED, false, 1};
    fill_ = kStrided.plan(arrange_cells(problem), planner);
  }

  [[nodiscard]] bool run(const Buffers& buffers, const Team& team) const override {
    static constexpr std::array<std::byte, kernels::kWidestElement> kZero{};
    return fill_->run({.x = kZero.data(), .indices = kZero.data(), .out = buffers.out}, team);
  }

 private:
  std::unique_ptr<Work> fill_;
};

}  // namespace

bool is_empty(const GatherProblem& problem, const Planner& /*planner*/) {
  return problem.count == 0 || problem.rule.bound == 0;
}

std::unique_ptr<Work> plan_empty(const GatherProblem& problem, Planner& planner) {
  if (problem.count == 0 || problem.rule.out_of_range == RF_INDEX_ERROR) {
    return std::make_unique<CheckOnly>(problem, planner);
  }
  return std::make_unique<Zeros>(problem, planner);
}

}  // namespace rf::ops::gather
