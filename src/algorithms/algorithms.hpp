// The algorithms. Each is a pure function that appends one rank's steps.
//
// In their cost formulas n is the number of ranks and m is Shape::bytes. A hop is one hand-off
// between cores; bytes are those that one rank reads from other ranks' staging.
#pragma once

#include "base/sizes.hpp"
#include "schedule/builder.hpp"

namespace rf::algorithms {

// The same on every rank.
struct Shape {
  size_t bytes = 0;  // count times the element size; so for one rank's block, where there are such.
  int root = 0;
  size_t slice_bytes = kLineBytes;  // Two-shot: what one rank folds. A multiple of kLineBytes.

  // Two-shot: how many ranks fold a slice. An empty call still has one.
  [[nodiscard]] int owners() const {
    return static_cast<int>(std::max<size_t>(1, divide_up(bytes, slice_bytes)));
  }
  [[nodiscard]] schedule::Chunk slice(int owner) const {
    const size_t offset = static_cast<size_t>(owner) * slice_bytes;
    return {offset, std::min(slice_bytes, bytes - offset)};
  }
};

using Build = void(schedule::Builder& builder, const Shape& shape);

Build one_shot_all_reduce;
Build two_shot_all_reduce;
Build one_shot_reduce;
Build two_shot_reduce;
Build one_shot_reduce_scatter;
Build one_shot_all_gather;
Build one_shot_all_to_all;
Build one_shot_broadcast;

// Goes before a premul_sum, whose folds need every rank's factor.
void exchange_scales(schedule::Builder& builder, size_t scale_bytes);

}  // namespace rf::algorithms
