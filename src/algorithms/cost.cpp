#include "algorithms/cost.hpp"

namespace rf::algorithms {
namespace {

// In nanoseconds. They are rough: only their ratios decide, and `rankfold tune` refines the choice.
constexpr double kHop = 150;            // Until another core sees a flag.
constexpr double kSwitch = 750;         // To hand a core to another rank.
constexpr double kMessage = 100;        // To send or to receive one, whatever its size.
constexpr double kPart = 10;            // To call a copy or a fold.
constexpr double kCrossingByte = 0.08;  // Whose cache line comes from another core.
constexpr double kLocalByte = 0.04;

// A pipeline stops only when a sender is this far ahead.
constexpr double kChunksInFlight = 4;

double busy_time(const Load& load, Traffic traffic, double chunks) {
  const double sent_byte = traffic == Traffic::kSwapped ? kLocalByte : kCrossingByte;
  return chunks * (load.messages * kMessage + load.parts * kPart) + load.sent * sent_byte +
         load.received * kCrossingByte + load.local * kLocalByte;
}

}  // namespace

Offer price(const Problem& problem, const Work& work) {
  if (work.chunk_bytes == 0) return {.obstacle = "its elements are too large to fit in a message"};
  const Topology& topology = problem.topology;
  const double chunks = std::max<size_t>(1, divide_up(work.part_bytes, work.chunk_bytes));
  const double crowd = divide_up(topology.ranks, topology.cores);  // On the fullest core.

  double longest = busy_time(work.busiest, work.traffic, chunks);
  if (work.flow == Flow::kRelayed) {
    longest += work.hops * std::min(work.part_bytes, work.chunk_bytes) * kCrossingByte;
  }
  const double busy = std::max(longest, crowd * busy_time(work.mean, work.traffic, chunks));
  const double waits = work.flow == Flow::kLockstep ? work.hops * chunks
                                                    : work.hops + (chunks - 1) / kChunksInFlight;
  const double wait = topology.is_crowded() ? crowd * kSwitch : kHop;
  return {.nanoseconds = busy + waits * wait, .chunk_bytes = work.chunk_bytes};
}

}  // namespace rf::algorithms
