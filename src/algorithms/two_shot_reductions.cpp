// Two-shot reductions: the first few ranks each own a slice, fold it, and pass the result on.
#include "algorithms/algorithms.hpp"

namespace rf::algorithms {
namespace {

using schedule::Builder;
using schedule::Chunk;
using schedule::input;
using schedule::output;

void send_slices_to_owners(Builder& builder, const Shape& shape) {
  for (const int owner : builder.others_forward()) {
    if (owner >= shape.owners()) continue;
    const Chunk slice = shape.slice(owner);
    builder.send(input(slice.offset), builder.only(owner), slice.bytes);
  }
}

void fold_own_slice(Builder& builder, const Shape& shape, bool keep, schedule::Peers to) {
  if (builder.rank() >= shape.owners()) return;
  const Chunk slice = shape.slice(builder.rank());
  builder.fold(input(slice.offset), keep ? output(slice.offset) : schedule::Place(), to,
               slice.bytes);
}

void receive_slices_from_owners(Builder& builder, const Shape& shape) {
  for (const int owner : builder.others_backward()) {
    if (owner >= shape.owners()) continue;
    const Chunk slice = shape.slice(owner);
    builder.receive(owner, output(slice.offset), slice.bytes);
  }
}

}  // namespace

// 2 hops, 2 m (n - 1) / n bytes.
void two_shot_all_reduce(Builder& builder, const Shape& shape) {
  send_slices_to_owners(builder, shape);
  builder.next_stage();
  fold_own_slice(builder, shape, true, builder.everyone_else());
  builder.next_stage();
  receive_slices_from_owners(builder, shape);
}

// 2 hops, m (n - 1) / n bytes, and twice that at the root.
void two_shot_reduce(Builder& builder, const Shape& shape) {
  const bool is_root = builder.rank() == shape.root;
  send_slices_to_owners(builder, shape);
  builder.next_stage();
  fold_own_slice(builder, shape, is_root, builder.only(shape.root));
  builder.next_stage();
  if (is_root) receive_slices_from_owners(builder, shape);
}

}  // namespace rf::algorithms
