#include "algorithms/tuning.hpp"

#include "base/knob.hpp"

namespace rf::algorithms {

Algorithm choose_algorithm(Collective collective, size_t bytes, const Topology& topology) {
  const auto ranks = static_cast<size_t>(topology.ranks);
  if (collective == Collective::kReduce) {
    return topology.cores > 2 && ranks > 2 && bytes >= 64 * kKiB ? Algorithm::kTwoShot
                                                                 : Algorithm::kOneShot;
  }
  if (ranks > 16) return Algorithm::kTwoShot;
  return bytes <= KNOB(ONE, 8 * kKiB) ? Algorithm::kOneShot : Algorithm::kTwoShot;
}

Shape choose_shape(size_t bytes, int root, const Topology& topology) {
  const size_t even = round_up(divide_up(bytes, topology.ranks), kLineBytes);
  return {.bytes = bytes,
          .root = root,
          .slice_bytes = std::max(even, KNOB(SLICE, 512)),
          .share_result = topology.ranks >= (int)KNOB(SHARE, 6)};
}

size_t choose_chunk_bytes(const Entry&, const Shape&, const Topology& topology) {
  return std::min(topology.max_message_bytes, KNOB(CHUNK, 64 * kKiB));
}

size_t transfer_chunk_bytes(const Topology& topology) {
  return std::min(topology.max_message_bytes, KNOB(CHUNK, 64 * kKiB));
}

}  // namespace rf::algorithms
