// Splits a fold into whole steps and ragged edges. Knows nothing of types or instruction sets.
#pragma once

#include <cstddef>

#include "base/sizes.hpp"
#include "kernels/fold.hpp"

namespace rf::kernels {

// The compiled parts of one kernel. Offsets and sizes are in bytes.
struct Passes {
  // Folds [begin, end), a whole number of steps. If stream, outputs[0] + begin starts a line.
  void (*steps)(const FoldArgs& args, size_t begin, size_t end, bool stream);
  // Folds any whole number of elements, a vector at a time.
  void (*edge)(const FoldArgs& args, size_t begin, size_t end);
  // Both are powers of two.
  size_t step_size;
  size_t element_size;
};

// size is at least one step.
void run_long_passes(const FoldArgs& args, size_t size, const Passes& passes);

inline void run_passes(const FoldArgs& args, size_t size, const Passes& passes) {
  if (size < passes.step_size) {
    passes.edge(args, 0, size);
  } else {
    run_long_passes(args, size, passes);
  }
}

}  // namespace rf::kernels
