// Every rank of a host carries one slice between hosts: the software counterpart of NCCL's
// COLLNET_DIRECT. It folds that slice for its piece, takes it through a binomial tree between
// hosts, and hands the result to its neighbours. The slices' trees have different roots, which
// spreads the load over the hosts' links. In a reduce_scatter or an all_gather, a rank's slice is
// the blocks of the ranks that have its seat on each host.
//
// Needs: several hosts, one of them with several ranks, and room in a message for a partial result
// of each slice or block that one rank carries.
// Cost, if the pieces are whole hosts: an all_reduce takes 2 log2 H - 1 hops between hosts and 2
// within, and sends 2 (H - 1) m bytes between hosts in all. The others take log2 H hops and 1, and
// send (H - 1) n m. A rank carries a k-th of its host's bytes.
#include "algorithms/algorithms.hpp"
#include "algorithms/hierarchy.hpp"
#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

void all_reduce(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const int count = choose_carriers(problem);
  const Slices slices = Slices::cut(problem, count);
  Itinerary itinerary(builder, slices, count);
  Hierarchy hierarchy(itinerary, problem);
  for (int slice = 0; slice < count; ++slice) {
    const Route route{slice, slice, count, slice * hierarchy.tree().pieces().lowest_split};
    const Place sink = output(slices.offset(slice));
    hierarchy.fold_within_piece(route);
    const auto [back, stage] = hierarchy.all_reduce_between_hosts(route, sink);
    hierarchy.spread_within_host(back, stage, sink);
  }
  itinerary.finish();
}

Route route_of_block(const Placement& placement, const PieceTree& tree, int block) {
  const auto seats = static_cast<int>(placement.ranks_on(placement.host_of(block)).size());
  return {block, placement.seat_of(block), seats, tree.position_of(block), block};
}

void reduce_scatter(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  Itinerary itinerary(builder, Slices::blocks(problem), builder.size());
  Hierarchy hierarchy(itinerary, problem);
  for (int block = 0; block < builder.size(); ++block) {
    const Route route = route_of_block(*problem.topology.placement, hierarchy.tree(), block);
    hierarchy.fold_within_piece(route);
    hierarchy.fold_between_pieces(route, output());
  }
  itinerary.finish();
}

void all_gather(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  Itinerary itinerary(builder, Slices::blocks(problem), builder.size());
  Hierarchy hierarchy(itinerary, problem);
  itinerary.start_at(builder.rank(), input());
  for (int block = 0; block < builder.size(); ++block) {
    const Route route = route_of_block(*problem.topology.placement, hierarchy.tree(), block);
    const Place sink = output(block * problem.bytes);
    hierarchy.spread_within_host(route, hierarchy.spread_between_hosts(route, 0, sink), sink);
  }
  itinerary.finish();
  builder.copy(input(), output(builder.rank() * problem.bytes), problem.bytes);
}

Division divide(const Problem& problem) {
  const PieceTree tree = PieceTree::for_folding(problem);
  const auto most_for_one_rank = [&](int seats) {
    return static_cast<int>(divide_up(seats, tree.pieces().smallest));
  };
  // Where pieces are not hosts, a rank may also be the home of slices that its seat does not give
  // it.
  if (problem.collective == Collective::kAllReduce) {
    const int count = choose_carriers(problem);
    return {count, Slices::cut(problem, count).longest, count,
            std::min(count, most_for_one_rank(count) * (tree.is_over_hosts() ? 1 : 2))};
  }
  const int ranks = problem.topology.ranks;
  const int seats = problem.topology.placement->whole_hosts().largest;
  return {ranks, problem.bytes, seats,
          std::min(ranks, problem.topology.hosts() * most_for_one_rank(seats) +
                              (tree.is_over_hosts() ? 0 : 1))};
}

Offer offer(const Problem& problem) {
  if (const char* lack = find_lack_of_neighbours(problem)) return {.obstacle = lack};
  return price(problem, count_hierarchy(problem, divide(problem)));
}

constexpr const char* kName = "host_slices";
constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kAllReduce, kName, Order::kCanonical, offer, all_reduce},
    {Collective::kReduceScatter, kName, Order::kCanonical, offer, reduce_scatter},
    {Collective::kAllGather, kName, Order::kCanonical, offer, all_gather},
});

}  // namespace

std::span<const Entry> host_slices() { return kEntries; }

}  // namespace rf::algorithms
