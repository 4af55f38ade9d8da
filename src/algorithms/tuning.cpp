#include "algorithms/tuning.hpp"

#include <bit>
#include <numeric>

namespace rf::algorithms {
namespace {

// Ranks that share cores gain nothing from folding side by side, and pay for each message.
constexpr size_t kShortestSlice = kKiB;
constexpr size_t kShortestCrowdedSlice = 8 * kKiB;

// What a rank stages in one round should stay in its second-level cache.
constexpr size_t kRoundBytes = 256 * kKiB;
constexpr size_t kShortestChunk = 16 * kKiB;
constexpr size_t kLongestChunk = 128 * kKiB;
// Where data flows one way, reading overlaps writing only if there are several chunks.
constexpr size_t kPipelineChunks = 4;

// Between hosts a message costs as much as tens of KiB of its data, so pieces are longer.
constexpr size_t kRemoteRoundBytes = 512 * kKiB;
constexpr size_t kShortestRemoteSlice = 64 * kKiB;
constexpr size_t kShortestRemoteChunk = 64 * kKiB;
// A host's carriers call the kernel side by side, so they can afford shorter slices.
constexpr size_t kShortestCarriedSlice = 16 * kKiB;

size_t longest_chunk(const Topology& topology) {
  return topology.hosts() > 1 ? topology.max_message_bytes
                              : std::min(kLongestChunk, topology.max_message_bytes);
}

size_t limit_chunk(size_t wanted, const Topology& topology) {
  const size_t shortest = topology.hosts() > 1 ? kShortestRemoteChunk : kShortestChunk;
  return std::min(std::max(std::bit_floor(wanted), shortest), longest_chunk(topology));
}

size_t fit(const Problem& problem, size_t wanted, size_t width) {
  const size_t room = problem.topology.max_message_bytes / std::max<size_t>(1, width);
  const size_t bytes = std::min(wanted, room);
  return round_down(bytes < kLineBytes || kLineBytes % problem.element_bytes != 0
                        ? bytes
                        : round_down(bytes, kLineBytes),
                    problem.element_bytes);
}

}  // namespace

size_t choose_slice_bytes(const Problem& problem) {
  const Topology& topology = problem.topology;
  size_t shortest = topology.is_crowded() ? kShortestCrowdedSlice : kShortestSlice;
  if (topology.hosts() > 1) shortest = kShortestRemoteSlice;
  const size_t owners = std::clamp<size_t>(problem.bytes / shortest, 1, topology.ranks);
  const size_t unit = std::lcm(kLineBytes, problem.element_bytes);
  return std::max(unit, round_up(divide_up(problem.bytes, owners), unit));
}

int choose_carriers(const Problem& problem) {
  const size_t seats = problem.topology.placement->whole_hosts().largest;
  return static_cast<int>(
      std::min(seats, std::max<size_t>(2, problem.bytes / kShortestCarriedSlice)));
}

size_t choose_chunk_bytes(const Problem& problem) {
  const Topology& topology = problem.topology;
  // A fold reads a chunk from every rank at once, and an all_to_all stages one for each.
  const bool is_wide =
      is_reduction(problem.collective) || problem.collective == Collective::kAllToAll;
  const size_t sharers = is_wide ? topology.ranks : 1;
  // Between hosts, only what comes from the others is buffered.
  size_t chunk =
      limit_chunk(topology.hosts() > 1 ? kRemoteRoundBytes / std::max<size_t>(1, sharers - 1)
                                       : kRoundBytes / sharers,
                  topology);
  if (has_root(problem.collective) && !is_uneven(problem.collective)) {
    chunk = std::min(chunk, choose_one_way_chunk_bytes(problem.bytes, topology));
  }
  return round_down(chunk, problem.element_bytes);
}

size_t fit_chunk(const Problem& problem, size_t width) {
  return fit(problem, longest_chunk(problem.topology), width);
}

size_t fit_relayed_chunk(const Problem& problem, size_t width) {
  return fit(problem, choose_one_way_chunk_bytes(problem.bytes, problem.topology), width);
}

size_t choose_one_way_chunk_bytes(size_t bytes, const Topology& topology) {
  return limit_chunk(bytes / kPipelineChunks, topology);
}

}  // namespace rf::algorithms
