#include "algorithms/cost.hpp"

namespace rf::algorithms {
namespace {

// In nanoseconds.
constexpr double kHop = 150;
constexpr double kMessage = 40;
constexpr double kSwitch = 1500;
constexpr double kSentByte = 0.05;
constexpr double kReceivedByte = 0.08;
constexpr double kLocalByte = 0.04;

double busy_time(const Load& load, double chunks) {
  return load.messages * chunks * kMessage + load.sent * kSentByte + load.received * kReceivedByte +
         load.local * kLocalByte;
}

}  // namespace

Offer price(const Problem& problem, const Work& work) {
  if (work.chunk_bytes == 0) return {.obstacle = "its elements are too large to fit in a message"};
  const Topology& topology = problem.topology;
  const double chunks = std::max<size_t>(1, divide_up(work.part_bytes, work.chunk_bytes));
  const double waits = work.flow == Flow::kLockstep ? work.hops * chunks : work.hops + chunks - 1;
  const double crowd = std::max(1.0, static_cast<double>(topology.ranks) / topology.cores);
  double time = busy_time(work.busiest, chunks);
  if (work.flow == Flow::kRelayed) {
    time += work.hops * std::min(work.part_bytes, work.chunk_bytes) * kReceivedByte;
  }
  time = std::max(time, crowd * busy_time(work.mean, chunks));
  time += waits * (topology.is_crowded() ? crowd * kSwitch : kHop);
  return {.nanoseconds = time, .chunk_bytes = work.chunk_bytes};
}

}  // namespace rf::algorithms
