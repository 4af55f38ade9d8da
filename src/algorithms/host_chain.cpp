// A chain to one leader on each host: the software counterpart of NCCL's COLLNET_CHAIN. Each rank
// adds its input to what the next one on its host passes on, the leaders meet in a binomial tree,
// and the result goes back along the chain. No rank folds more than two operands for its host, but
// the order is rotated.
//
// Needs: several hosts, one of them with several ranks, room in a message for a partial result, and
// leave to rotate the order.
// Cost: 2 log2 H - 1 hops between hosts and 2 (k - 1) within, and 2 (H - 1) m bytes between hosts
// in all.
#include "algorithms/algorithms.hpp"
#include "algorithms/hierarchy.hpp"

namespace rf::algorithms {
namespace {

// A chain folds whole hosts, wherever it is allowed at all.
Problem reordered(Problem problem) {
  problem.may_reorder = true;
  return problem;
}

void all_reduce(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const Placement& placement = *problem.topology.placement;
  const std::vector<int>& chain = placement.ranks_on(placement.host_of(builder.rank()));
  const int seat = placement.seat_of(builder.rank());
  const Peers next = seat + 1 < std::ssize(chain) ? builder.only(chain[seat + 1]) : Peers();
  Itinerary itinerary(builder, Slices::cut(problem, 1), 1);
  Hierarchy hierarchy(itinerary, reordered(problem), placement.whole_hosts().largest - 1);

  const int up = hierarchy.piece_stage() - seat;
  const int down = hierarchy.all_reduce_between_hosts({}, output()).stage + seat;
  if (next.count != 0) itinerary.combine(up, 0, next, 0);
  if (seat != 0) {
    itinerary.give_away(up, 0, chain[seat - 1]);
    itinerary.receive(down, 0, chain[seat - 1], output());
  }
  itinerary.send(down, 0, next);
  itinerary.finish();
}

Offer offer(const Problem& problem) {
  if (const char* lack = find_lack_of_neighbours(problem)) return {.obstacle = lack};
  Work work = count_hierarchy(reordered(problem), {1, problem.bytes, 1, 1});
  // The leader deals with one neighbour, and those beyond it are further hops.
  const int beyond = problem.topology.placement->whole_hosts().largest - 2;
  work.hops += 2 * beyond;
  work.busiest.messages -= 2 * beyond;
  work.busiest.received -= static_cast<double>(problem.bytes * problem.growth) * beyond;
  return price(problem, work);
}

constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kAllReduce, "host_chain", Order::kRotated, offer, all_reduce},
});

}  // namespace

std::span<const Entry> host_chain() { return kEntries; }

}  // namespace rf::algorithms
