// Which kernel moves which cells.
#pragma once

#include "kernels/gather/gather_kernels.hpp"
#include "ops/gather/cells.hpp"
#include "ops/planner.hpp"

namespace rf::ops::gather {

[[nodiscard]] bool is_narrow(const Cells& cells, const Planner& planner);

// Whether each cell has its own 32-bit position, and the cells of a line fill lanes of out.
[[nodiscard]] bool fills_lanes(const Cells& cells, const Planner& planner);

// For any cells, with any steps.
[[nodiscard]] kernels::Gather* row_kernel(const Cells& cells, Planner& planner);
// For narrow cells, with any steps.
[[nodiscard]] kernels::Gather* cell_kernel(const Cells& cells, Planner& planner);
// The fastest for these narrow cells, with scalar loads, or with vector gathers where they serve.
[[nodiscard]] kernels::Gather* scalar_kernel(const Cells& cells, Planner& planner);
[[nodiscard]] kernels::Gather* vector_kernel(const Cells& cells, Planner& planner);

}  // namespace rf::ops::gather
