// Splits a fold into whole steps and ragged edges. Knows nothing of types or instruction sets.
#pragma once

#include <cstddef>

#include "kernels/fold.hpp"

namespace rf::kernels {

// The compiled parts of one kernel. Offsets and sizes are in bytes.
struct Passes {
  // Folds [begin, end), a whole number of steps. If stream, outputs[0] + begin starts a line.
  void (*body)(const FoldArgs& args, size_t begin, size_t end, bool stream);
  // Folds a whole number of elements that fit into one vector.
  void (*edge)(const FoldArgs& args, size_t offset, size_t size);
  // These three are powers of two.
  size_t step_size;
  size_t vector_size;
  size_t element_size;
};

void run_passes(const FoldArgs& args, size_t size, const Passes& passes);

}  // namespace rf::kernels
