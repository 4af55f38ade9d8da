// Steps, and runs of steps, that several algorithms share.
#pragma once

#include "algorithms/slices.hpp"

namespace rf::algorithms {

using schedule::Action;
using schedule::Builder;
using schedule::input;
using schedule::output;
using schedule::Part;
using schedule::Peers;
using schedule::Place;
using schedule::Step;

// The blocks of a buffer: as listed in an uneven call, and otherwise equal and end to end.
[[nodiscard]] inline Block block_of(std::span<const Block> listed, const Problem& problem,
                                    int index) {
  return is_uneven(problem.collective) ? listed[index]
                                       : Block{index * problem.bytes, problem.bytes};
}

// Sends this rank's input, or a partial result of its own, as a partial result.
[[nodiscard]] inline Step pass_on(Peers to) { return {.action = Action::kCombine, .to = to}; }

// Folds this rank's value with a partial result from peer, the lower rank's first.
[[nodiscard]] inline Step combine_with(const Builder& builder, int peer, Peers to = {}) {
  return {.action = Action::kCombine,
          .from = builder.only(peer),
          .source_index = peer < builder.rank() ? 1U : 0U,
          .to = to};
}

// The same step for the fold that takes in the last of all ranks' inputs.
[[nodiscard]] inline Step completing(const Builder& builder, Step step = {}) {
  step.action = Action::kComplete;
  step.terms = builder.size();
  return step;
}

// The reduction of a world of one, which still scales and rounds.
inline void reduce_alone(Builder& builder, const Problem& problem) {
  builder.add(completing(builder), {.bytes = problem.bytes, .source = input(), .sink = output()});
}

// A kFold of a premul_sum needs every rank's factor. 1 hop; it must stay in the first stage.
inline void exchange_scales(Builder& builder, const Problem& problem) {
  using schedule::Region;
  if (!problem.has_scales) return;
  builder.send({Region::kOwnScale}, builder.everyone_else(), kScaleBytes);
  builder.copy({Region::kOwnScale}, {Region::kScales, builder.rank() * kScaleBytes}, kScaleBytes);
  for (const int peer : builder.others_backward()) {
    builder.receive(peer, {Region::kScales, peer * kScaleBytes}, kScaleBytes);
  }
}

// Once each rank has sent its own slice to the next, takes the others from the rank before it into
// the output, and forwards to `to` all but the last, which is the next rank's own.
inline void circulate(Builder& builder, const Slices& slices, Peers to) {
  for (const int slice : builder.others_backward()) {
    builder.receive(builder.ahead(-1), output(slices.offset(slice)), slices.bytes(slice));
    if (slice == builder.ahead(1)) break;
    builder.send(output(slices.offset(slice)), to, slices.bytes(slice));
  }
}

}  // namespace rf::algorithms
