#include "algorithms/tuning.hpp"

#include <bit>

namespace rf::algorithms {
namespace {

// Beyond this, a message from every rank to every other costs more than a second hop.
constexpr int kMostOneShotRanks = 16;
constexpr int kMostCrowdedOneShotRanks = 8;
// What a rank may read from all others in one shot. Two ranks read no more than in two shots.
constexpr size_t kOneShotBytes = 8 * kKiB;
constexpr size_t kOneShotBytesOfPair = 32 * kKiB;
// A reduce is worth spreading only if there are cores to spread it over.
constexpr size_t kOneShotReduceBytes = 64 * kKiB;

// Ranks that share cores gain nothing from folding side by side, and pay for each message.
constexpr size_t kShortestSlice = kKiB;
constexpr size_t kShortestCrowdedSlice = 8 * kKiB;

// What a rank stages in one round should stay in its second-level cache.
constexpr size_t kRoundBytes = 256 * kKiB;
constexpr size_t kShortestChunk = 16 * kKiB;
constexpr size_t kLongestChunk = 128 * kKiB;
// Where data flows one way, reading overlaps writing only if there are several chunks.
constexpr size_t kPipelineChunks = 4;

size_t limit_chunk(size_t wanted, const Topology& topology) {
  return std::min(std::clamp(std::bit_floor(wanted), kShortestChunk, kLongestChunk),
                  topology.max_message_bytes);
}

}  // namespace

Algorithm choose_algorithm(Collective collective, size_t bytes, const Topology& topology) {
  bool one_shot = false;
  if (collective == Collective::kReduce) {
    one_shot = std::min(topology.ranks, topology.cores) <= 2 || bytes <= kOneShotReduceBytes;
  } else if (topology.ranks <= 2) {
    one_shot = bytes <= kOneShotBytesOfPair;
  } else {
    const int most_ranks = topology.is_crowded() ? kMostCrowdedOneShotRanks : kMostOneShotRanks;
    one_shot = topology.ranks <= most_ranks && bytes <= kOneShotBytes / (topology.ranks - 1);
  }
  return one_shot ? Algorithm::kOneShot : Algorithm::kTwoShot;
}

Shape choose_shape(size_t bytes, int root, const Topology& topology) {
  size_t shortest = topology.is_crowded() ? kShortestCrowdedSlice : kShortestSlice;
  if (topology.forced == Algorithm::kTwoShot) shortest = kLineBytes;
  const size_t owners = std::clamp<size_t>(bytes / shortest, 1, topology.ranks);
  return {.bytes = bytes,
          .root = root,
          .slice_bytes = std::max(kLineBytes, round_up(divide_up(bytes, owners), kLineBytes))};
}

size_t choose_chunk_bytes(Collective collective, size_t bytes, const Topology& topology) {
  if (collective == Collective::kAllGather) return limit_chunk(kRoundBytes, topology);
  if (collective == Collective::kBroadcast) return choose_one_way_chunk_bytes(bytes, topology);
  const size_t chunk = limit_chunk(kRoundBytes / topology.ranks, topology);
  return collective == Collective::kReduce
             ? std::min(chunk, choose_one_way_chunk_bytes(bytes, topology))
             : chunk;
}

size_t choose_one_way_chunk_bytes(size_t bytes, const Topology& topology) {
  return limit_chunk(bytes / kPipelineChunks, topology);
}

}  // namespace rf::algorithms
