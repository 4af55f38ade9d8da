// The indexed ops as single loops in row-major order. They share no code with the planner.
#pragma once

#include "ops/call.hpp"

namespace rf::test {

// The call is valid. Returns false, perhaps after writing, if an index is an error.
[[nodiscard]] bool run_reference(const ops::Call& call, const ops::Buffers& buffers);

// Calls visit with each position of a shape, in row-major order.
template <typename Visit>
void for_each_position(const ops::Shape& shape, const Visit& visit) {
  ops::Shape position;
  for (const int64_t size : shape) {
    if (size == 0) return;
    position.push_back(0);
  }
  for (size_t dim = 1; dim != 0;) {
    visit(position);
    for (dim = shape.size(); dim != 0 && ++position[dim - 1] == shape[dim - 1]; --dim) {
      position[dim - 1] = 0;
    }
    if (shape.empty()) return;
  }
}

[[nodiscard]] inline int64_t byte_offset(const ops::Layout& layout, const ops::Shape& position) {
  int64_t offset = 0;
  for (size_t dim = 0; dim < position.size(); ++dim) offset += position[dim] * layout.strides[dim];
  return offset * layout.width();
}

// The length of the axis that the call's indices point into.
[[nodiscard]] int64_t index_bound(const ops::Call& call);

}  // namespace rf::test
