#include "algorithms/tuning.hpp"

#include <bit>
#include <numeric>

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

bool prefers_one_shot(const Problem& problem) {
  const Topology& topology = problem.topology;
  if (problem.collective == Collective::kReduce) {
    return std::min(topology.ranks, topology.cores) <= 2 || problem.bytes <= kOneShotReduceBytes;
  }
  if (topology.ranks <= 2) return problem.bytes <= kOneShotBytesOfPair;
  const int most_ranks = topology.is_crowded() ? kMostCrowdedOneShotRanks : kMostOneShotRanks;
  return topology.ranks <= most_ranks && problem.bytes <= kOneShotBytes / (topology.ranks - 1);
}

size_t choose_slice_bytes(const Problem& problem) {
  const Topology& topology = problem.topology;
  const size_t shortest = topology.is_crowded() ? kShortestCrowdedSlice : kShortestSlice;
  const size_t owners = std::clamp<size_t>(problem.bytes / shortest, 1, topology.ranks);
  const size_t unit = std::lcm(kLineBytes, problem.element_bytes);
  return std::max(unit, round_up(divide_up(problem.bytes, owners), unit));
}

size_t choose_chunk_bytes(const Problem& problem) {
  const Topology& topology = problem.topology;
  const size_t one_way = choose_one_way_chunk_bytes(problem.bytes, topology);
  if (problem.collective == Collective::kAllGather) return limit_chunk(kRoundBytes, topology);
  if (problem.collective == Collective::kBroadcast) return one_way;
  size_t chunk = limit_chunk(kRoundBytes / topology.ranks, topology);
  if (problem.collective == Collective::kReduce) chunk = std::min(chunk, one_way);
  return round_down(chunk, problem.element_bytes);
}

size_t choose_one_way_chunk_bytes(size_t bytes, const Topology& topology) {
  return limit_chunk(bytes / kPipelineChunks, topology);
}

}  // namespace rf::algorithms
