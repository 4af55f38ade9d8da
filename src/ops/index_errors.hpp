// Kernels only say that some index is out of range. This finds which.
#pragma once

#include <cstddef>

#include "kernels/indexed/indices.hpp"
#include "ops/layout.hpp"

namespace rf::ops {

// Throws RF_ERROR_OUT_OF_RANGE for the first such index in row-major order.
[[noreturn]] void throw_out_of_range(const Layout& layout, const std::byte* indices,
                                     const kernels::IndexRule& rule);
// For one that a device has found.
[[noreturn]] void throw_out_of_range(const Layout& layout, const rf_index_fault& fault,
                                     const kernels::IndexRule& rule);

}  // namespace rf::ops
