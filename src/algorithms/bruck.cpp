// Bruck's all_to_all: the block for the rank j ahead makes one hop for each bit of j, and the
// blocks that make a hop of the same distance share a message. The textbook's rotations before and
// after are only a way of addressing, and move nothing here.
//
// Needs: blocks of one size, and room in a message for a byte of n / 2 of them.
// Cost: L hops, and about L m n / 2 bytes.
#include <cmath>

#include "algorithms/algorithms.hpp"
#include "algorithms/butterfly.hpp"
#include "algorithms/cost.hpp"
#include "algorithms/steps.hpp"
#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

void all_to_all(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const int ranks = builder.size();
  const auto sent_block = [&](int way) { return input(builder.ahead(way) * problem.bytes); };
  const auto received_block = [&](int way) { return output(builder.ahead(-way) * problem.bytes); };
  std::vector<Place> values(ranks);  // By the length of the block's whole way.
  for (int way = 0; way < ranks; ++way) values[way] = sent_block(way);

  for (int distance = 1; distance < ranks; distance *= 2) {
    std::vector<Part> sent;
    std::vector<Part> received;
    for (int way = distance; way < ranks; ++way) {
      if ((way & distance) == 0) continue;
      sent.push_back({.bytes = problem.bytes, .source = values[way]});
      // In place, a block that has arrived must wait until the one that it replaces has left.
      const bool can_land = way < 2 * distance && (ranks - way) % (2 * distance) != 0;
      values[way] = can_land ? received_block(way) : builder.scratch_for(values[way]);
      received.push_back({.bytes = problem.bytes, .sink = values[way]});
    }
    builder.add({.to = builder.only(builder.ahead(distance))}, sent);
    builder.add({.from = builder.only(builder.ahead(-distance))}, received);
  }
  for (int way = 0; way < ranks; ++way) {
    if (values[way].region != schedule::Region::kOutput) {
      builder.copy(values[way], received_block(way), problem.bytes);
    }
  }
}

Offer offer(const Problem& problem) {
  const int ranks = problem.topology.ranks;
  const int levels = levels_of(ranks);
  const double block = problem.bytes;
  const double blocks = std::max(ranks - 1.0, ranks * std::log2(ranks) / 2);
  return price(problem, {.flow = Flow::kLockstep,
                         .traffic = one_way_beyond_two(problem),
                         .hops = levels,
                         .part_bytes = problem.bytes,
                         .chunk_bytes = fit_chunk(problem, ranks / 2),
                         .busiest = {.messages = 2.0 * levels,
                                     .parts = 2 * blocks,
                                     .sent = blocks * block,
                                     .received = blocks * block,
                                     .local = block},
                         .reach = {Partners::kShifts}});
}

constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kAllToAll, "bruck", Order::kCanonical, offer, all_to_all},
});

}  // namespace

std::span<const Entry> bruck() { return kEntries; }

}  // namespace rf::algorithms
