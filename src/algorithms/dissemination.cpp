// The dissemination barrier of Hensgen, Finkel and Manber: at distance 1, 2, 4, ... a rank signals
// the rank so far ahead, and waits for the one so far behind.
//
// Needs: nothing.
// Cost: L hops, of one empty message each.
#include "algorithms/algorithms.hpp"
#include "algorithms/butterfly.hpp"
#include "algorithms/cost.hpp"
#include "algorithms/steps.hpp"
#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

void barrier(Builder& builder, const Problem& /*problem*/, const Blocks& /*blocks*/) {
  for (int distance = 1; distance < builder.size(); distance *= 2) {
    builder.send(input(), builder.only(builder.ahead(distance)), 0);
    builder.receive(builder.ahead(-distance), output(), 0);
  }
}

Offer offer(const Problem& problem) {
  const int levels = levels_of(problem.topology.ranks);
  return price(problem, {.flow = Flow::kLockstep,
                         .traffic = one_way_beyond_two(problem),
                         .hops = levels,
                         .part_bytes = 0,
                         .chunk_bytes = fit_chunk(problem, 1),
                         .busiest = {.messages = 2.0 * levels},
                         .reach = {Partners::kShifts}});
}

constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kBarrier, "dissemination", Order::kCanonical, offer, barrier},
});

}  // namespace

std::span<const Entry> dissemination() { return kEntries; }

}  // namespace rf::algorithms
