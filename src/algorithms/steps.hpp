// Runs of steps that several algorithms share.
#pragma once

#include "algorithms/algorithm.hpp"

namespace rf::algorithms {

// A kFold of a premul_sum needs every rank's factor. 1 hop; it must stay in the first stage.
inline void exchange_scales(schedule::Builder& builder, const Problem& problem) {
  using schedule::Region;
  if (!problem.has_scales) return;
  builder.send({Region::kOwnScale}, builder.everyone_else(), kScaleBytes);
  builder.copy({Region::kOwnScale}, {Region::kScales, builder.rank() * kScaleBytes}, kScaleBytes);
  for (const int peer : builder.others_backward()) {
    builder.receive(peer, {Region::kScales, peer * kScaleBytes}, kScaleBytes);
  }
}

}  // namespace rf::algorithms
