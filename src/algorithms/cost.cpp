#include "algorithms/cost.hpp"

#include "algorithms/crossing.hpp"

namespace rf::algorithms {
namespace {

// In nanoseconds. They are rough: only their ratios decide, and `rankfold tune` refines the choice.
constexpr double kHop = 150;            // Until another core sees a flag.
constexpr double kSwitch = 750;         // To hand a core to another rank.
constexpr double kMessage = 100;        // To send or to receive one, whatever its size.
constexpr double kPart = 10;            // To call a copy or a fold.
constexpr double kCrossingByte = 0.08;  // Whose cache line comes from another core.
constexpr double kLocalByte = 0.04;

// Between hosts. The first two are the kernel's work, at the sender and again at the receiver.
constexpr double kRemoteMessage = 3000;
constexpr double kRemoteByte = 0.12;
constexpr double kLatency = 25000;
constexpr double kLinkByte = 0.32;  // 25 Gbit/s in each direction, for all ranks of a host.
// Beyond a few, a connection is cold when it is used, and its set-up and memory must pay off.
constexpr double kConnection = 20000;
constexpr double kFreeConnections = 32;

// A pipeline stops only when a sender is this far ahead.
constexpr double kChunksInFlight = 4;

double busy_time(const Load& load, Traffic traffic, double chunks) {
  const double sent_byte = traffic == Traffic::kSwapped ? kLocalByte : kCrossingByte;
  return chunks * (load.messages * kMessage + load.parts * kPart) + load.sent * sent_byte +
         load.received * kCrossingByte + load.local * kLocalByte;
}

double kernel_time(const Load& load, double chunks) {
  return chunks * load.messages * kRemoteMessage + (load.sent + load.received) * kRemoteByte;
}

// For data that flows from rank to rank: until the first chunk has reached the last.
double filling_time(const Work& work, double hops, double byte) {
  if (work.flow != Flow::kRelayed) return 0;
  return hops * static_cast<double>(std::min(work.part_bytes, work.chunk_bytes)) * byte;
}

// This and the next leave out the hand-offs between cores.
double time_on_one_host(const Work& work, double chunks, double crowd) {
  return std::max(
      busy_time(work.busiest, work.traffic, chunks) + filling_time(work, work.hops, kCrossingByte),
      crowd * busy_time(work.mean, work.traffic, chunks));
}

double time_across_hosts(const Topology& topology, const Work& work, double chunks, double crowd) {
  const Placement& placement = *topology.placement;
  const Crossing crossing = work.crossing ? *work.crossing : estimate_crossing(placement, work);
  const double latency = topology.is_one_machine ? 0 : kLatency;
  const double link_byte = topology.is_one_machine ? 0 : kLinkByte;

  const double mean =
      busy_time(work.mean, work.traffic, chunks) + kernel_time(crossing.mean, chunks);
  const double busiest = std::max(
      mean, busy_time(work.busiest, work.traffic, chunks) + kernel_time(crossing.busiest, chunks));
  // Ranks are slow to change cores, so the busiest has its share of the others beside it.
  const double other = std::max(0.0, (topology.ranks * mean - busiest) / (topology.ranks - 1));
  const double fullest_core = busiest + (crowd - 1) * other;

  const double relays = work.flow == Flow::kRelayed ? std::max(0.0, crossing.hops - 1) : 0;
  const double longest_path = busiest + filling_time(work, work.hops, kCrossingByte) +
                              relays * kRemoteMessage +
                              filling_time(work, relays, kRemoteByte + link_byte);
  const double link =
      link_byte * std::max({crossing.link_bytes, crossing.busiest.sent, crossing.busiest.received,
                            crossing.mean.received * placement.whole_hosts().largest});
  // A stage is only one round behind the one before, so about two chunks are on a wire.
  const double window = (chunks - 1) * latency / 2;
  return std::max({fullest_core, longest_path, link, window}) +
         crossing.hops * latency * (work.flow == Flow::kLockstep ? chunks : 1) +
         std::max(0.0, crossing.connections - kFreeConnections) * kConnection;
}

}  // namespace

Offer price(const Problem& problem, const Work& work) {
  if (work.chunk_bytes == 0) return {.obstacle = "its elements are too large to fit in a message"};
  const Topology& topology = problem.topology;
  const double chunks = std::max<size_t>(1, divide_up(work.part_bytes, work.chunk_bytes));
  const double crowd = divide_up(topology.ranks, topology.cores);  // On the fullest core.

  const double busy = topology.hosts() > 1 ? time_across_hosts(topology, work, chunks, crowd)
                                           : time_on_one_host(work, chunks, crowd);
  const double waits = work.flow == Flow::kLockstep ? work.hops * chunks
                                                    : work.hops + (chunks - 1) / kChunksInFlight;
  const double wait = topology.is_crowded() ? crowd * kSwitch : kHop;
  return {.nanoseconds = busy + waits * wait, .chunk_bytes = work.chunk_bytes};
}

}  // namespace rf::algorithms
