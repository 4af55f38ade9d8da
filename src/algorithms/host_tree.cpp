// Fold within each host, and a binomial tree between hosts: the software counterpart of NCCL's
// NVLS_TREE. One leader speaks for each piece, so the fewest messages cross the network. The blocks
// of a reduce_scatter or an all_gather each have a tree whose root is their own host, which makes
// the leaders halve or double.
//
// Needs: several hosts, and room in a message for a partial result, of each block if there are
// such. Cost, if the pieces are whole hosts: an all_reduce takes 2 log2 H - 1 hops between hosts
// and 2 within, and sends 2 (H - 1) m bytes between hosts in all. The others take log2 H and 2
// hops, and send (H - 1) n m.
#include "algorithms/algorithms.hpp"
#include "algorithms/hierarchy.hpp"

namespace rf::algorithms {
namespace {

void all_reduce(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  Itinerary itinerary(builder, Slices::cut(problem, 1), 1);
  Hierarchy hierarchy(itinerary, problem);
  hierarchy.fold_within_piece({});
  const auto [back, stage] = hierarchy.all_reduce_between_hosts({}, output());
  hierarchy.spread_within_host(back, stage, output());
  itinerary.finish();
}

void reduce_scatter(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  Itinerary itinerary(builder, Slices::blocks(problem), builder.size());
  Hierarchy hierarchy(itinerary, problem);
  const PieceTree& tree = hierarchy.tree();
  const int rank = builder.rank();
  for (int block = 0; block < builder.size(); ++block) {
    const Route route{.slice = block, .sides = tree.position_of(block)};
    hierarchy.fold_within_piece(route);
    hierarchy.fold_between_pieces(route, block == rank ? output() : Place());
    const int leader = tree.carrier(tree.root(), route);
    if (leader == rank) {
      itinerary.send(hierarchy.last_fold_stage(), block, builder.only(block));
    } else if (block == rank) {
      itinerary.receive(hierarchy.last_fold_stage() + 1, block, leader, output());
    }
  }
  itinerary.finish();
}

void all_gather(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const Placement& placement = *problem.topology.placement;
  Itinerary itinerary(builder, Slices::blocks(problem), builder.size());
  Hierarchy hierarchy(itinerary, problem);
  const int rank = builder.rank();
  itinerary.start_at(rank, input());
  for (int block = 0; block < builder.size(); ++block) {
    const Route route{.slice = block, .sides = placement.host_of(block)};
    // A rank's own block comes back with the others, and in place must not be overwritten.
    const Place sink = block == rank ? Place() : output(block * problem.bytes);
    const int leader = placement.ranks_on(placement.host_of(block)).front();
    if (block == rank) {
      itinerary.send(0, block, builder.only(leader));
    } else if (leader == rank) {
      itinerary.receive(1, block, block, sink);
    }
    hierarchy.spread_within_host(route, hierarchy.spread_between_hosts(route, 1, sink), sink);
  }
  itinerary.finish();
  builder.copy(input(), output(rank * problem.bytes), problem.bytes);
}

Offer offer(const Problem& problem) {
  if (const char* lack = find_lack_of_hosts(problem)) return {.obstacle = lack};
  const bool has_blocks = problem.collective == Collective::kReduceScatter ||
                          problem.collective == Collective::kAllGather;
  const int slices = has_blocks ? problem.topology.ranks : 1;
  Work work = count_hierarchy(problem, {slices, problem.bytes, 1, slices});
  if (has_blocks) {
    // Each block also passes between its rank and the leader.
    work.busiest.messages += problem.topology.placement->whole_hosts().largest - 1;
    ++work.hops;
  }
  return price(problem, work);
}

constexpr const char* kName = "host_tree";
constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kAllReduce, kName, Order::kCanonical, offer, all_reduce},
    {Collective::kBarrier, kName, Order::kCanonical, offer, all_reduce},
    {Collective::kReduceScatter, kName, Order::kCanonical, offer, reduce_scatter},
    {Collective::kAllGather, kName, Order::kCanonical, offer, all_gather},
});

}  // namespace

std::span<const Entry> host_tree() { return kEntries; }

}  // namespace rf::algorithms
