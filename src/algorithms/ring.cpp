// Ring: a rank hears only from the rank before it and speaks only to the next, and chunks keep all
// links busy at once. Slice s is folded on its way from rank s + 1 round to rank s, so the order is
// rotated; results then travel round once more. A broadcast is a chain that starts at the root.
//
// The pipeline is of chunks: each round takes one chunk of every slice all the way, and a chain
// forwards one chunk while the next arrives. There is one stage, since all steps use the same link,
// and a stage for each would need a message in flight for each.
//
// Needs: room in a message for a partial result, and for a reduction leave to rotate the order.
// Cost: a reduce_scatter or an all_gather takes n - 1 hops and reads (n - 1) m bytes. An all_reduce
// takes 2 (n - 1) hops and reads 2 m (n - 1) / n. A broadcast takes n - 1 hops and reads m.
#include "algorithms/algorithms.hpp"
#include "algorithms/cost.hpp"
#include "algorithms/steps.hpp"
#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

void reduction(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  if (builder.size() == 1) return reduce_alone(builder, problem);
  const Slices slices = Slices::of(problem);
  const auto own_part = [&](int slice, Place sink = {}) {
    return Part{.bytes = slices.bytes(slice), .source = input(slices.offset(slice)), .sink = sink};
  };
  const int rank = builder.rank();
  const int previous = builder.ahead(-1);
  const Peers next = builder.only(builder.ahead(1));

  for (const int slice : builder.others_backward()) {
    builder.add(slice == previous ? pass_on(next) : combine_with(builder, previous, next),
                own_part(slice));
  }
  if (problem.collective == Collective::kReduceScatter) {
    builder.add(completing(builder, combine_with(builder, previous)), own_part(rank, output()));
  } else {
    builder.add(completing(builder, combine_with(builder, previous, next)),
                own_part(rank, output(slices.offset(rank))));
    circulate(builder, slices, next);
  }
}

void all_gather(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const Peers next = builder.only(builder.ahead(1));
  builder.send(input(), next, problem.bytes);
  builder.copy(input(), output(builder.rank() * problem.bytes), problem.bytes);
  circulate(builder, Slices::blocks(problem), next);
}

void broadcast(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const Peers next = builder.ahead(1) == problem.root ? Peers() : builder.only(builder.ahead(1));
  if (builder.rank() == problem.root) {
    builder.send(input(), next, problem.bytes);
    builder.copy(input(), output(), problem.bytes);
  } else {
    builder.receive(builder.ahead(-1), output(), problem.bytes);
    builder.send(output(), next, problem.bytes);
  }
}

Offer offer(const Problem& problem) {
  const int links = problem.topology.ranks - 1;
  const size_t slice = Slices::of(problem).longest;
  const int folds = is_reduction(problem.collective) ? links : 0;
  const int copies = problem.collective == Collective::kReduceScatter ? 0 : links;
  const double moved = static_cast<double>(slice) * (folds * problem.growth + copies);
  const double local = static_cast<double>(slice) * std::max(folds, 1);
  return price(problem, {.flow = Flow::kLockstep,
                         .traffic = one_way_beyond_two(problem),
                         .hops = folds + copies,
                         .part_bytes = slice,
                         .chunk_bytes = fit_chunk(problem, problem.growth),
                         .busiest = {.messages = 2.0 * (folds + copies),
                                     .sent = moved,
                                     .received = moved,
                                     .local = local},
                         .reach = {Partners::kNext}});
}

Offer offer_broadcast(const Problem& problem) {
  const double bytes = problem.bytes;
  return price(problem, {.flow = Flow::kRelayed,
                         .traffic = Traffic::kOneWay,
                         .hops = problem.topology.ranks - 1,
                         .part_bytes = problem.bytes,
                         .chunk_bytes = fit_relayed_chunk(problem, 1),
                         .busiest = {.messages = 2, .sent = bytes, .received = bytes},
                         .reach = {Partners::kNext}});
}

constexpr const char* kName = "ring";
constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kAllReduce, kName, Order::kRotated, offer, reduction},
    {Collective::kReduceScatter, kName, Order::kRotated, offer, reduction},
    {Collective::kAllGather, kName, Order::kCanonical, offer, all_gather},
    {Collective::kBroadcast, kName, Order::kCanonical, offer_broadcast, broadcast},
});

}  // namespace

std::span<const Entry> ring() { return kEntries; }

}  // namespace rf::algorithms
