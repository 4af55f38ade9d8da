// Histograms. The order of integer updates does not matter, so each thread applies one chunk of
// them to a table of its own, and the tables are combined at the end, when all indices have been
// checked.
#include <algorithm>
#include <bit>
#include <cstring>

#include "ops/scatter/cell_work.hpp"
#include "ops/scatter/variants.hpp"

namespace rf::ops::scatter {
namespace {

class PrivateTables final : public CellWork {
 public:
  PrivateTables(const ScatterProblem& problem, Planner& planner)
      : CellWork(problem, planner, Guarding::kNeedless, false),
        reduction_(problem.reduction),
        tables_(std::min<int64_t>(threads_for(problem, planner), loops()[0].size)),
        stride_(kept_apart(axis().size * width(), tables_)),
        far_(stride_ > near_bytes(planner.machine())),
        combine_(planner.kernel(kernels::kUpdateRows, operation_of(problem).traits())) {
    planner.needs.threads = tables_;
    planner.needs.shared_bytes += tables_ * stride_;
  }

 private:
  bool apply(const Operands& operands, const Team& team) const override {
    const auto fill = [&](int64_t number, int /*worker*/) {
      std::byte* table = operands.shared_scratch + (number * stride_);
      start_table(table, operands.table);
      Loops around = loops();
      const Offsets start = keep_share(around[0], tables_, number);
      const Loop step = take_last(around);
      return update(operands, around, {start, kOnce, step},
                    {table, width(), {0, axis().size}, far_});
    };
    if (!team.all_of(tables_, fill)) return false;
    const int64_t pieces = far_ ? std::min<int64_t>(tables_, axis().size / 2) : 1;
    team.for_each(pieces, [&](int64_t piece, int /*worker*/) {
      const Range cells = share(axis().size, pieces, piece);
      const kernels::Rows rows{operands.table + (cells.begin * width()), 0,
                               operands.shared_scratch + (cells.begin * width()), stride_,
                               cells.size() * width()};
      constexpr int32_t kOnlyRow = 0;
      for (int32_t number = 0; number < tables_; ++number) combine_(rows, &kOnlyRow, &number, 1);
    });
    return true;
  }

  // With values that leave the table as it is.
  void start_table(std::byte* own, const std::byte* table) const {
    const int64_t bytes = axis().size * width();
    if (reduction_ == RF_REDUCE_MIN || reduction_ == RF_REDUCE_MAX) {
      std::memcpy(own, table, bytes);
      return;
    }
    std::memset(own, 0, bytes);
    if (reduction_ == RF_REDUCE_ADD) return;
    static_assert(std::endian::native == std::endian::little);
    for (int64_t at = 0; at < bytes; at += width()) own[at] = std::byte{1};
  }

  rf_reduction reduction_;
  int tables_;
  int64_t stride_;
  bool far_;
  kernels::UpdateRows* combine_;
};

}  // namespace

bool serves_private_tables(const ScatterProblem& problem, const Planner& planner) {
  if (!is_integer(operation_of(problem).type_class()) || problem.reduction == RF_REDUCE_NONE ||
      is_empty(problem, planner) || problem.axis.size() != 1 || problem.axis[0].stride != 1) {
    return false;
  }
  return count_lines(problem.loops) == 1 &&
         problem.rule.bound * problem.width <=
             kFixedSpareBytes + (spare_bytes(problem) / threads_for(problem, planner));
}

bool suits_private_tables(const ScatterProblem& problem, const Planner& planner) {
  // Clearing and combining the tables must be a small part of the work.
  const int64_t tables = std::min<int64_t>(threads_for(problem, planner), problem.loops[0].size);
  return tables > 1 && 2 * tables * problem.rule.bound <= problem.count;
}

std::unique_ptr<Work> plan_private_tables(const ScatterProblem& problem, Planner& planner) {
  return std::make_unique<PrivateTables>(problem, planner);
}

}  // namespace rf::ops::scatter
