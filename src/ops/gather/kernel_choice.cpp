#include "ops/gather/kernel_choice.hpp"

#include <bit>

namespace rf::ops::gather {

bool is_narrow(const Cells& cells, const Planner& /*planner*/) {
  return cells.bytes <= kernels::kWidestNarrowCell;
}

bool fills_lanes(const Cells& cells, const Planner& planner) {
  return cells.bytes <= kernels::kWidestLane && std::has_single_bit<uint64_t>(cells.bytes) &&
         cells.inner.index != 0 && cells.inner.data == cells.bytes &&
         planner.offset_bits(cells.rule.bound) == 32;
}

kernels::Gather* row_kernel(const Cells& cells, Planner& planner) {
  return planner.kernel(kernels::kGatherRows,
                        {.offset_bits = planner.offset_bits(cells.rule.bound)});
}

kernels::Gather* cell_kernel(const Cells& cells, Planner& planner) {
  kernels::KernelTraits traits{.offset_bits = planner.offset_bits(cells.rule.bound)};
  const auto size = static_cast<uint8_t>(std::bit_ceil<uint64_t>(cells.bytes));
  (size == cells.bytes && size <= kernels::kWidestElement ? traits.width : traits.shape) = size;
  return planner.kernel(kernels::kGatherCells, traits);
}

kernels::Gather* scalar_kernel(const Cells& cells, Planner& planner) {
  if (!fills_lanes(cells, planner)) return cell_kernel(cells, planner);
  return planner.kernel(kernels::kGatherScalars, {.width = static_cast<uint8_t>(cells.bytes)});
}

kernels::Gather* vector_kernel(const Cells& cells, Planner& planner) {
  const int64_t span = cells.axis_span() + ((cells.inner.size - 1) * std::abs(cells.inner.table));
  if (!fills_lanes(cells, planner) || cells.bytes < 4 || planner.offset_bits(span) != 32) {
    return scalar_kernel(cells, planner);
  }
  return planner.kernel(kernels::kGatherVectors, {.width = static_cast<uint8_t>(cells.bytes)});
}

}  // namespace rf::ops::gather
