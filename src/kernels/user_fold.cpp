#include "kernels/user_fold.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

namespace rf::kernels {
namespace {

// Elements go through the tree in blocks, few enough to stay in the first-level cache.
size_t block_bytes(size_t element_size) {
  constexpr size_t kMostBytes = 4096;
  return std::max(element_size, kMostBytes - (kMostBytes % element_size));
}

// The most that a type of this size can ask for.
size_t alignment_of(size_t element_size) { return element_size & -element_size; }

size_t bytes_to_align(const std::byte* address, size_t element_size) {
  return -reinterpret_cast<uintptr_t>(address) & (alignment_of(element_size) - 1);
}

// The same stretch of every input.
struct Block {
  const FoldArgs& args;
  size_t offset;
  size_t bytes;
  size_t count;

  // Leaves fold(lo, hi) at the start of space, which has room for one block more than that tree
  // has levels.
  void fold(size_t lo, size_t hi, std::byte* space) const {
    if (hi - lo == 1) {
      std::memcpy(space, args.inputs[lo] + offset, bytes);
      return;
    }
    const size_t middle = lo + std::bit_floor(hi - lo - 1);
    fold(middle, hi, space);
    // A left operand is only read, so an input can serve where it lies.
    const std::byte* left = args.inputs[lo] + offset;
    if (middle - lo > 1 || bytes_to_align(left, args.user->element_size) != 0) {
      fold(lo, middle, space + bytes);
      left = space + bytes;
    }
    args.user->function(args.user->context, left, space, count);
  }
};

}  // namespace

void fold_with_user_op(const FoldArgs& args) {
  const size_t element_size = args.user->element_size;
  const size_t step = block_bytes(element_size);
  const size_t size = args.count * element_size;
  std::byte* const space = args.workspace + bytes_to_align(args.workspace, element_size);
  for (size_t offset = 0; offset < size; offset += step) {
    const size_t bytes = std::min(step, size - offset);
    Block{args, offset, bytes, bytes / element_size}.fold(0, args.input_count, space);
    for (std::byte* output : std::span(args.outputs, args.output_count)) {
      std::memcpy(output + offset, space, bytes);
    }
  }
}

size_t user_fold_workspace_bytes(size_t element_size, size_t input_count) {
  const size_t levels = std::bit_width(std::max<size_t>(input_count, 1) - 1);
  return alignment_of(element_size) + ((levels + 1) * block_bytes(element_size));
}

}  // namespace rf::kernels
