// Sums and products of rows of narrow floats. Each thread lists the updates to its range of rows,
// and sorts them stably by row. A row is then widened, updated and rounded in one go, so neither
// time nor memory depends on the size of the table.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "ops/scatter/row_work.hpp"
#include "ops/scatter/variants.hpp"

namespace rf::ops::scatter {
namespace {

using kernels::RowUpdate;

// A list, and room to sort it.
constexpr int64_t kBytesPerStep = 2 * sizeof(RowUpdate);

// A radix sort of positions below bound. Returns the sorted list, which is updates or spare.
const RowUpdate* sort_by_position(RowUpdate* updates, RowUpdate* spare, int64_t count,
                                  int64_t bound) {
  if (std::ranges::is_sorted(updates, updates + count, {}, &RowUpdate::position)) return updates;
  constexpr int kMostDigitBits = 11;
  const int bits = std::bit_width<uint64_t>(bound - 1);
  const int passes =
      ceil_div(bits, std::clamp<int>(std::bit_width<uint64_t>(count), 4, kMostDigitBits));
  const int digit_bits = ceil_div(bits, passes);
  const int32_t mask = (1 << digit_bits) - 1;
  std::array<int32_t, 1U << kMostDigitBits> storage;
  const std::span cursors = std::span(storage).first(mask + 1);
  for (int shift = 0; shift < bits; shift += digit_bits, std::swap(updates, spare)) {
    const std::span list(updates, count);
    std::ranges::fill(cursors, 0);
    for (const RowUpdate update : list) ++cursors[(update.position >> shift) & mask];
    std::exclusive_scan(cursors.begin(), cursors.end(), cursors.begin(), 0);
    for (const RowUpdate update : list)
      spare[cursors[(update.position >> shift) & mask]++] = update;
  }
  return updates;
}

class GroupedRows final : public RowWork {
 public:
  GroupedRows(const ScatterProblem& problem, Planner& planner)
      : RowWork(problem, planner),
        accumulate_(planner.kernel(kernels::kAccumulateRows, operation_of(problem).traits())),
        threads_(threads_for(problem, planner)),
        owners_(owners_for(threads_, volume(shape().batch))) {
    const int64_t list_bytes = shape().step.size * kBytesPerStep;
    if (owners_ == 1) {
      threads_ = std::min<int64_t>(threads_, volume(shape().batch));
      planner.needs.worker_bytes = kept_apart(list_bytes, threads_);
    } else {
      planner.needs.shared_bytes += volume(shape().batch) * list_bytes;
    }
    planner.needs.threads = threads_;
  }

 private:
  bool apply(const Operands& operands, const Team& team) const override {
    const Owners owners = find_owners(owners_, operands);
    const int64_t units = volume(shape().batch) * owners_;
    return all_units(team, threads_, units, [&](int64_t unit, int worker) {
      const Range range = owners.range(unit % owners_);
      if (range.size() == 0) return true;
      const Offsets start = Offsets().after(shape().batch, unit / owners_);
      if (owners_ == 1) return update(operands, start, range, team.worker_scratch(worker));
      // The owners of a batch share its scratch, in the order of their ranges.
      int64_t earlier = unit / owners_ * shape().step.size;
      return for_each_selection(
                 operands, start, {0, range.begin},
                 [&](const Block&, const Selection& other) { earlier += other.count; }) &&
             update(operands, start, range, operands.shared_scratch + (earlier * kBytesPerStep));
    });
  }

  bool update(const Operands& operands, Offsets start, Range range, std::byte* scratch) const {
    auto* updates = reinterpret_cast<RowUpdate*>(scratch);
    int64_t count = 0;
    const auto append = [&](const Block& block, const Selection& own) {
      for (int64_t i = 0; i < own.count; ++i) {
        updates[count + i] = {own.positions[i],
                              static_cast<int32_t>(block.first_inner + own.picks[i])};
      }
      count += own.count;
    };
    if (!for_each_selection(operands, start, range, append)) return false;
    accumulate_(rows_at(operands, start, range.begin),
                sort_by_position(updates, updates + count, count, range.size()), count);
    return true;
  }

  kernels::AccumulateRows* accumulate_;
  int threads_;
  int owners_;
};

}  // namespace

bool serves_grouped_rows(const ScatterProblem& problem, const Planner& planner) {
  if (!operation_of(problem).widens()) return false;
  const std::optional<RowShape> shape = RowShape::of(problem, planner);
  if (!shape || planner.offset_bits(shape->step.size) != 32) return false;
  // There are no more lists than batches or threads.
  return shape->step.size * kBytesPerStep <=
         kFixedSpareBytes + (spare_bytes(problem) / volume(shape->batch));
}

std::unique_ptr<Work> plan_grouped_rows(const ScatterProblem& problem, Planner& planner) {
  return std::make_unique<GroupedRows>(problem, planner);
}

}  // namespace rf::ops::scatter
