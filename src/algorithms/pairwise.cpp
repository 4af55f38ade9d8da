// Pairwise exchange: in each turn the ranks form pairs, which swap their blocks. The partner is
// rank xor turn if n is a power of two, and otherwise turn - rank modulo n. Sending and receiving
// with the same partner lets a block be replaced in place.
//
// Needs: nothing.
// Cost: n - 1 hops and (n - 1) m bytes, with one message in flight at a time.
#include <bit>

#include "algorithms/algorithms.hpp"
#include "algorithms/cost.hpp"
#include "algorithms/steps.hpp"
#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

void all_to_all(Builder& builder, const Problem& problem, const Blocks& blocks) {
  const int rank = builder.rank();
  const int ranks = builder.size();
  const bool pairs_by_bits = std::has_single_bit(static_cast<unsigned>(ranks));
  for (int turn = 0; turn < ranks; ++turn) {
    const int partner = pairs_by_bits ? rank ^ turn : (turn - rank + ranks) % ranks;
    const Block sent = block_of(blocks.sent, problem, partner);
    const Block received = block_of(blocks.received, problem, partner);
    if (partner == rank) {
      builder.copy(input(sent.offset), output(received.offset), sent.bytes);
    } else {
      builder.send(input(sent.offset), builder.only(partner), sent.bytes, sent.label);
      builder.receive(partner, output(received.offset), received.bytes, received.label);
    }
  }
}

Offer offer(const Problem& problem) {
  const int others = problem.topology.ranks - 1;
  const double moved = static_cast<double>(problem.bytes) * others;
  const Load load{.messages = 2.0 * others,
                  .sent = moved,
                  .received = moved,
                  .local = static_cast<double>(problem.bytes)};
  return price(problem, {.flow = Flow::kLockstep,
                         .traffic = Traffic::kSwapped,
                         .hops = others,
                         .part_bytes = problem.bytes,
                         .chunk_bytes = fit_chunk(problem, 1),
                         .busiest = load});
}

constexpr const char* kName = "pairwise";
constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kAllToAll, kName, Order::kCanonical, offer, all_to_all},
    {Collective::kAllToAllV, kName, Order::kCanonical, offer, all_to_all},
    {Collective::kAllToAllW, kName, Order::kCanonical, offer, all_to_all},
});

}  // namespace

std::span<const Entry> pairwise() { return kEntries; }

}  // namespace rf::algorithms
