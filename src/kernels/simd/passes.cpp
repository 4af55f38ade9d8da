#include "kernels/simd/passes.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstdint>

namespace rf::kernels {
namespace {

constexpr size_t kLineSize = 64;

void fold_edges(const FoldArgs& args, size_t begin, size_t end, const Passes& passes) {
  for (size_t offset = begin; offset < end; offset += passes.vector_size) {
    passes.edge(args, offset, std::min(passes.vector_size, end - offset));
  }
}

}  // namespace

void run_passes(const FoldArgs& args, size_t size, const Passes& passes) {
  // Streaming stores must be aligned, which takes a whole number of elements before the line.
  const size_t to_line = -reinterpret_cast<uintptr_t>(args.outputs[0]) % kLineSize;
  const bool stream = args.stream_first_output && (to_line & (passes.element_size - 1)) == 0 &&
                      size >= to_line + passes.step_size;
  const size_t begin = stream ? to_line : 0;
  const size_t end = begin + ((size - begin) & -passes.step_size);

  fold_edges(args, 0, begin, passes);
  if (begin != end) passes.body(args, begin, end, stream);
  fold_edges(args, end, size, passes);
  if (stream) hwy::FlushStream();
}

}  // namespace rf::kernels
