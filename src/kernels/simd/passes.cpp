#include "kernels/simd/passes.hpp"

#include <hwy/cache_control.h>

#include <cstdint>

namespace rf::kernels {

void run_long_passes(const FoldArgs& args, size_t size, const Passes& passes) {
  // Streaming stores must be aligned, which takes a whole number of elements before the line.
  const size_t to_line = -reinterpret_cast<uintptr_t>(args.outputs[0]) % kLineBytes;
  const bool stream = args.stream_first_output && (to_line & (passes.element_size - 1)) == 0 &&
                      size >= to_line + passes.step_size;
  const size_t begin = stream ? to_line : 0;
  const size_t end = begin + ((size - begin) & -passes.step_size);

  if (begin != 0) passes.edge(args, 0, begin);
  passes.steps(args, begin, end, stream);
  if (end != size) passes.edge(args, end, size);
  if (stream) hwy::FlushStream();
}

}  // namespace rf::kernels
