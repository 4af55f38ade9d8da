// PAT, Jeaugey's parallel aggregated trees. Each block spreads along a binomial tree that starts at
// its rank and takes the far hops first. All trees have one shape, so the blocks that make a hop of
// the same distance share a message, up to the A that fit. Below the first log2 A levels the A
// subtrees are walked side by side, depth first. A reduce_scatter runs the all_gather backwards, so
// its order is rotated, and it holds at most A log2 n partial results at a time.
//
// Needs: room in a message for a partial result, and for a reduction leave to rotate the order.
// Cost: at most log2 A + 2^L / A - 1 hops, which is L for short blocks and n - 1 for long ones, and
// (n - 1) m bytes.
#include "algorithms/algorithms.hpp"
#include "algorithms/butterfly.hpp"
#include "algorithms/cost.hpp"
#include "algorithms/steps.hpp"
#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

// A, above.
int choose_aggregation(const Problem& problem) {
  const size_t block = std::max<size_t>(1, problem.bytes) * problem.growth;
  const size_t fitting = std::bit_floor(problem.topology.max_message_bytes / block);
  return static_cast<int>(
      std::max<size_t>(1, std::min<size_t>(fitting, top_distance(problem.topology.ranks))));
}

// One message of the all_gather. It takes blocks that have come `depths` ranks from their own
// another `distance` ranks on.
struct Hop {
  int distance;
  std::vector<int> depths;
};

void add_hop(std::vector<Hop>& hops, int ranks, int distance, int first, int stride) {
  if (first + distance >= ranks) return;
  hops.push_back({distance, {}});
  for (int depth = first; depth + distance < ranks; depth += stride) {
    hops.back().depths.push_back(depth);
  }
}

void walk_subtrees(std::vector<Hop>& hops, int ranks, int first, int width, int stride) {
  for (int distance = width / 2; distance != 0; distance /= 2) {
    add_hop(hops, ranks, distance, first, stride);
    walk_subtrees(hops, ranks, first + distance, distance, stride);
  }
}

std::vector<Hop> plan_hops(const Problem& problem) {
  const int ranks = problem.topology.ranks;
  const int subtree = (1 << levels_of(ranks)) / choose_aggregation(problem);
  std::vector<Hop> hops;
  for (int distance = top_distance(ranks); distance >= subtree; distance /= 2) {
    add_hop(hops, ranks, distance, 0, 2 * distance);
  }
  walk_subtrees(hops, ranks, 0, subtree, subtree);
  return hops;
}

void all_gather(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const auto block_at = [&](int depth) { return output(builder.ahead(-depth) * problem.bytes); };
  for (const Hop& hop : plan_hops(problem)) {
    std::vector<Part> sent;
    std::vector<Part> received;
    for (const int depth : hop.depths) {
      sent.push_back({.bytes = problem.bytes, .source = depth == 0 ? input() : block_at(depth)});
      received.push_back({.bytes = problem.bytes, .sink = block_at(depth + hop.distance)});
    }
    builder.add({.to = builder.only(builder.ahead(hop.distance))}, sent);
    builder.add({.from = builder.only(builder.ahead(-hop.distance))}, received);
  }
  builder.copy(input(), block_at(0), problem.bytes);
}

void reduce_scatter(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  if (builder.size() == 1) return reduce_alone(builder, problem);
  std::vector<Place> values(builder.size());  // By depth.
  for (int depth = 0; depth < builder.size(); ++depth) {
    values[depth] = input(builder.ahead(-depth) * problem.bytes);
  }
  const std::vector<Hop> hops = plan_hops(problem);
  for (const Hop& hop : hops | std::views::reverse) {
    const bool is_last = &hop == &hops.front();
    std::vector<Part> sent;
    std::vector<Part> folded;
    for (const int depth : hop.depths) {
      sent.push_back({.bytes = problem.bytes, .source = values[depth + hop.distance]});
      builder.recycle(sent.back().source);
      const Place sink = is_last ? output() : builder.scratch_for(values[depth]);
      folded.push_back({.bytes = problem.bytes, .source = values[depth], .sink = sink});
      values[depth] = sink;
    }
    builder.add(pass_on(builder.only(builder.ahead(-hop.distance))), sent);
    const Step fold = combine_with(builder, builder.ahead(hop.distance));
    builder.add(is_last ? completing(builder, fold) : fold, folded);
  }
}

Offer offer(const Problem& problem) {
  const int ranks = problem.topology.ranks;
  const int aggregation = choose_aggregation(problem);
  const int steps =
      std::min(ranks - 1, levels_of(aggregation) + (1 << levels_of(ranks)) / aggregation - 1);
  const double block = problem.bytes;
  const double moved = (ranks - 1) * block * problem.growth;
  return price(problem, {.flow = Flow::kLockstep,
                         .traffic = one_way_beyond_two(problem),
                         .hops = steps,
                         .part_bytes = problem.bytes,
                         .chunk_bytes = fit_chunk(problem, aggregation * problem.growth),
                         .busiest = {.messages = 2.0 * steps,
                                     .parts = 2.0 * (ranks - 1),
                                     .sent = moved,
                                     .received = moved,
                                     .local = is_reduction(problem.collective) ? moved : block},
                         .reach = {Partners::kShifts, 0.5}});
}

constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kAllGather, "pat", Order::kCanonical, offer, all_gather},
    {Collective::kReduceScatter, "pat", Order::kRotated, offer, reduce_scatter},
});

}  // namespace

std::span<const Entry> pat() { return kEntries; }

}  // namespace rf::algorithms
