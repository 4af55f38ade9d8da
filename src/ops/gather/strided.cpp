// Any strides. What is left for this variant has no index along its lines, so the processor can
// foresee its addresses. If the layouts cross, as in a transposition, tiles are small squares.
#include "ops/gather/kernel_choice.hpp"
#include "ops/gather/tiled_gather.hpp"
#include "ops/gather/variants.hpp"

namespace rf::ops::gather {
namespace {

std::unique_ptr<Work> plan(const Cells& cells, Planner& planner) {
  return plan_tiles(cells, {cell_kernel(cells, planner)}, planner);
}

}  // namespace

const CellVariant kStrided{is_narrow, nullptr, plan};

}  // namespace rf::ops::gather
