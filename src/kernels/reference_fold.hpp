// The canonical fold in plain scalar code: the oracle that tests and benchmarks check against.
#pragma once

#include <rankfold/rankfold.h>

#include <cstddef>
#include <span>

#include "kernels/fold.hpp"

namespace rf::kernels::reference {

// output[i] = the canonical fold of inputs[0..n)[i], for i < count. scales is for premul_sum only.
void fold(rf_dtype dtype, rf_op op, std::span<const std::byte* const> inputs, std::byte* output,
          size_t count, std::span<const Scale> scales = {});

// One element of an integer, float or bool type, to and from double. Storing rounds to nearest
// even as a reduction does; for an integer type the value must be a whole number in range.
[[nodiscard]] double load(rf_dtype dtype, const std::byte* element);
void store(rf_dtype dtype, double value, std::byte* element);

}  // namespace rf::kernels::reference
