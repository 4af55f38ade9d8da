// Scatter, then all-gather, after van de Geijn: the root of a broadcast gives each rank one slice,
// and the slices then go round a ring, which skips the link into the root.
//
// Needs: nothing.
// Cost: n hops and m bytes; the root sends 2 m (n - 1) / n.
#include "algorithms/algorithms.hpp"
#include "algorithms/cost.hpp"
#include "algorithms/steps.hpp"
#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

void broadcast(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const Slices slices = Slices::of(problem);
  const int rank = builder.rank();
  const Peers next = builder.ahead(1) == problem.root ? Peers() : builder.only(builder.ahead(1));
  if (rank != problem.root) {
    builder.receive(problem.root, output(slices.offset(rank)), slices.bytes(rank));
    builder.send(output(slices.offset(rank)), next, slices.bytes(rank));
    circulate(builder, slices, next);
    return;
  }
  for (const int peer : builder.others_forward()) {
    builder.send(input(slices.offset(peer)), builder.only(peer), slices.bytes(peer));
  }
  for (int behind = 0; behind < builder.size(); ++behind) {
    const int slice = builder.ahead(-behind);
    const size_t offset = slices.offset(slice);
    if (slice != builder.ahead(1)) builder.send(input(offset), next, slices.bytes(slice));
    builder.copy(input(offset), output(offset), slices.bytes(slice));
  }
}

Offer offer(const Problem& problem) {
  const int ranks = problem.topology.ranks;
  const size_t slice = Slices::of(problem).longest;
  const double bytes = problem.bytes;
  return price(problem, {.flow = Flow::kLockstep,
                         .traffic = Traffic::kOneWay,
                         .hops = ranks,
                         .part_bytes = slice,
                         .chunk_bytes = fit_chunk(problem, 1),
                         .busiest = {.messages = 2.0 * (ranks - 1),
                                     .sent = 2 * bytes * (ranks - 1) / ranks,
                                     .local = bytes},
                         .mean = {.messages = 2.0 * ranks, .sent = bytes, .received = bytes}});
}

constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kBroadcast, "scatter_all_gather", Order::kCanonical, offer, broadcast},
});

}  // namespace

std::span<const Entry> scatter_all_gather() { return kEntries; }

}  // namespace rf::algorithms
