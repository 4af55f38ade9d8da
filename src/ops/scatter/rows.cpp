// Each index names a contiguous row, which is updated with vectors while later rows are prefetched.
// Threads own batches if there are enough, then pieces of wide rows, which is even under any skew,
// and otherwise ranges of rows.
#include "ops/scatter/row_work.hpp"
#include "ops/scatter/variants.hpp"

namespace rf::ops::scatter {
namespace {

class RowsInPlace final : public RowWork {
 public:
  RowsInPlace(const ScatterProblem& problem, Planner& planner)
      : RowWork(problem, planner),
        update_(planner.kernel(kernels::kUpdateRows, operation_of(problem).traits())),
        threads_(threads_for(problem, planner)) {
    const int sharers = owners_for(threads_, volume(shape().batch));
    // Shorter pieces would break the processor's own prefetching.
    const int64_t least_piece = std::max(planner.machine().caches.first_level / 8, kLineBytes);
    pieces_ = std::clamp<int64_t>(shape().bytes / least_piece, 1, sharers);
    owners_ = sharers / pieces_;
    planner.needs.threads = threads_;
  }

 private:
  bool apply(const Operands& operands, const Team& team) const override {
    const Owners owners = find_owners(owners_, operands);
    const int64_t parts = owners_ * pieces_;
    return all_units(team, threads_, volume(shape().batch) * parts, [&](int64_t unit, int) {
      const Range range = owners.range(unit % owners_);
      const Range columns = share(shape().bytes / width(), pieces_, unit % parts / owners_);
      const Offsets start =
          Offsets{columns.begin, 0, columns.begin}.after(shape().batch, unit / parts);
      return for_each_selection(operands, start, range,
                                [&](const Block& block, const Selection& own) {
                                  kernels::Rows rows = rows_at(operands, block.at, range.begin);
                                  rows.bytes = columns.size() * width();
                                  update_(rows, own.positions.data(), own.picks.data(), own.count);
                                });
    });
  }

  kernels::UpdateRows* update_;
  int threads_;
  int pieces_ = 1;
  int owners_ = 1;
};

}  // namespace

std::optional<RowShape> RowShape::of(const ScatterProblem& problem, const Planner& planner) {
  if (is_empty(problem, planner) || planner.offset_bits(problem.rule.bound) != 32) return {};
  return of(problem.loops, problem.width);
}

std::optional<RowShape> RowShape::of(const Loops& loops, int64_t width) {
  const Loop* row = std::ranges::find_if(
      loops, [](const Loop& loop) { return loop.table == 1 && loop.data == 1 && loop.index == 0; });
  if (row == loops.end()) return {};
  RowShape shape{{}, kOnce, row->size * width};
  // Only scatter_flat has several loops of steps, and it has no rows.
  for (const Loop& loop : loops) {
    if (loop.table == 0) {
      shape.step = loop;
    } else if (&loop != row) {
      shape.batch.push_back(loop);
    }
  }
  return shape;
}

bool serves_rows(const ScatterProblem& problem, const Planner& planner) {
  return !operation_of(problem).widens() && RowShape::of(problem, planner);
}

std::unique_ptr<Work> plan_rows(const ScatterProblem& problem, Planner& planner) {
  return std::make_unique<RowsInPlace>(problem, planner);
}

}  // namespace rf::ops::scatter
