// One-shot reductions: inputs go straight to the ranks that need the result, which fold them all.
#include "algorithms/algorithms.hpp"

namespace rf::algorithms {

using schedule::Builder;
using schedule::input;
using schedule::output;

// 1 hop, (n - 1) m bytes.
void one_shot_all_reduce(Builder& builder, const Shape& shape) {
  builder.send(input(), builder.everyone_else(), shape.bytes);
  builder.next_stage();
  builder.fold(input(), output(), {}, shape.bytes);
}

// 1 hop, (n - 1) m bytes at the root.
void one_shot_reduce(Builder& builder, const Shape& shape) {
  if (builder.rank() == shape.root) {
    builder.fold(input(), output(), {}, shape.bytes);
  } else {
    builder.send(input(), builder.only(shape.root), shape.bytes);
  }
}

// 1 hop, (n - 1) m bytes. A chunk of block 0 leaves before the output can overwrite it.
void one_shot_reduce_scatter(Builder& builder, const Shape& shape) {
  for (const int peer : builder.others_forward()) {
    builder.send(input(peer * shape.bytes), builder.only(peer), shape.bytes);
  }
  builder.next_stage();
  builder.fold(input(builder.rank() * shape.bytes), output(), {}, shape.bytes);
}

}  // namespace rf::algorithms
