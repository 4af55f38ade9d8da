// What the variants share in which each index names a contiguous row.
#pragma once

#include <cstdint>
#include <optional>

#include "ops/scatter/guarded_work.hpp"
#include "ops/scatter/owners.hpp"

namespace rf::ops::scatter {

struct RowShape {
  // Nothing unless there are rows, and their positions fit 32 bits.
  [[nodiscard]] static std::optional<RowShape> of(const ScatterProblem& problem,
                                                  const Planner& planner);
  [[nodiscard]] static std::optional<RowShape> of(const Loops& loops, int64_t width);

  Loops batch;
  Loop step;
  int64_t bytes;
};

class RowWork : public GuardedWork {
 protected:
  RowWork(const ScatterProblem& problem, Planner& planner)
      : GuardedWork(problem, planner, 32),
        shape_(*RowShape::of(loops(), problem.width)),
        select_(planner.kernel(kernels::kSelectRange, {})) {}

  [[nodiscard]] const RowShape& shape() const { return shape_; }

  [[nodiscard]] Owners find_owners(int count, const Operands& operands) const {
    Owners owners(count, axis().size);
    owners.balance(reader(), operands.indices, shape_.step, axis().stride * width(),
                   Owners::Updates::kRows);
    return owners;
  }

  // The table's rows from position first on, and the values from at on.
  [[nodiscard]] kernels::Rows rows_at(const Operands& operands, Offsets at, int64_t first) const {
    return {operands.table + ((at.table + (first * axis().stride)) * width()),
            axis().stride * width(), operands.values + (at.data * width()),
            shape_.step.data * width(), shape_.bytes};
  }

  // Calls visit(block, selection) with the updates, of the batch at start, that fall in range.
  template <typename Visit>
  [[nodiscard]] bool for_each_selection(const Operands& operands, Offsets start, Range range,
                                        const Visit& visit) const {
    if (range.size() == 0) return true;
    Selection selection;
    return for_each_block(no_loops_, {start, kOnce, shape_.step}, capacity(),
                          [&](const Block& block) {
                            if (!reader().read(operands.indices, block, selection.all.data()))
                              return false;
                            selection.select(select_, block, range);
                            visit(block, selection);
                            return true;
                          });
  }

 private:
  RowShape shape_;
  kernels::SelectRange* select_;
  Loops no_loops_;
};

}  // namespace rf::ops::scatter
