// The collectives that only copy. Each byte is staged once, however many ranks read it. A rank
// copies its own block after sending, which fills the time that the others' blocks take to arrive.
#include "algorithms/algorithms.hpp"

namespace rf::algorithms {
namespace {

using schedule::Builder;
using schedule::input;
using schedule::output;
using schedule::Region;

void receive_blocks(Builder& builder, Region region, size_t bytes) {
  for (const int peer : builder.others_backward()) {
    builder.receive(peer, {region, peer * bytes}, bytes);
  }
}

void send_and_keep_block(Builder& builder, Region source, Region sink, size_t bytes) {
  builder.send({source}, builder.everyone_else(), bytes);
  builder.copy({source}, {sink, builder.rank() * bytes}, bytes);
}

}  // namespace

// 1 hop, (n - 1) m bytes.
void one_shot_all_gather(Builder& builder, const Shape& shape) {
  send_and_keep_block(builder, Region::kInput, Region::kOutput, shape.bytes);
  builder.next_stage();
  receive_blocks(builder, Region::kOutput, shape.bytes);
}

// 1 hop, (n - 1) m bytes. In place, a chunk leaves before the one that replaces it is received.
void one_shot_all_to_all(Builder& builder, const Shape& shape) {
  for (const int peer : builder.others_forward()) {
    builder.send(input(peer * shape.bytes), builder.only(peer), shape.bytes);
  }
  const size_t own = builder.rank() * shape.bytes;
  builder.copy(input(own), output(own), shape.bytes);
  builder.next_stage();
  receive_blocks(builder, Region::kOutput, shape.bytes);
}

// 1 hop, m bytes.
void one_shot_broadcast(Builder& builder, const Shape& shape) {
  if (builder.rank() == shape.root) {
    builder.send(input(), builder.everyone_else(), shape.bytes);
    builder.copy(input(), output(), shape.bytes);
  } else {
    builder.receive(shape.root, output(), shape.bytes);
  }
}

// 1 hop. It stays in the first stage, so it is over before any fold.
void exchange_scales(Builder& builder, size_t scale_bytes) {
  send_and_keep_block(builder, Region::kOwnScale, Region::kScales, scale_bytes);
  receive_blocks(builder, Region::kScales, scale_bytes);
}

}  // namespace rf::algorithms
