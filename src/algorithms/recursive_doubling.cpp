// Recursive doubling: at distance 1, 2, 4, ... ranks swap all that they have with rank xor
// distance. A half that is absent is passed over, and in one that is short some ranks stand in for
// the absent ones. So the order is the canonical one.
//
// Needs: room in a message for a partial result, or in an all_gather for a byte of 2^(L-1) blocks.
// Cost: L hops. An all_reduce or a scan reads L m bytes, and an all_gather (n - 1) m.
#include "algorithms/algorithms.hpp"
#include "algorithms/butterfly.hpp"
#include "algorithms/cost.hpp"
#include "algorithms/steps.hpp"
#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

struct Swap {
  int distance;
  int source;
  Peers targets;
};

// A rank whose partner is absent only listens to the stand-in.
std::vector<Swap> plan_swaps(Builder& builder) {
  std::vector<Swap> swaps;
  for (int distance = 1; distance < builder.size(); distance *= 2) {
    const std::vector<int> partners = partners_of(builder.rank(), distance, builder.size());
    if (partners.empty()) continue;
    const bool is_heard = (builder.rank() ^ distance) < builder.size();
    swaps.push_back({distance, partners.front(), is_heard ? builder.list(partners) : Peers()});
  }
  return swaps;
}

void all_reduce(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const std::vector<Swap> swaps = plan_swaps(builder);
  if (swaps.empty()) return reduce_alone(builder, problem);
  Place value = input();
  builder.add(pass_on(swaps.front().targets), {.bytes = problem.bytes, .source = value});
  for (size_t index = 0; index + 1 < swaps.size(); ++index) {
    const Place sink = index == 0 ? builder.scratch() : value;
    builder.add(combine_with(builder, swaps[index].source, swaps[index + 1].targets),
                {.bytes = problem.bytes, .source = value, .sink = sink});
    value = sink;
  }
  builder.add(completing(builder, combine_with(builder, swaps.back().source)),
              {.bytes = problem.bytes, .source = value, .sink = output()});
}

void all_gather(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const auto blocks_around = [&](int rank, int width, Place Part::* role) {
    std::vector<Part> parts;
    const RankRange group = group_of(rank, width, builder.size());
    for (int block = group.first; block < group.end; ++block) {
      parts.push_back({.bytes = problem.bytes});
      parts.back().*role = block == builder.rank() ? input() : output(block * problem.bytes);
    }
    return parts;
  };
  for (const Swap& swap : plan_swaps(builder)) {
    if (swap.targets.count != 0) {
      builder.add({.to = swap.targets},
                  blocks_around(builder.rank(), swap.distance, &Part::source));
    }
    builder.add({.from = builder.only(swap.source)},
                blocks_around(swap.source, swap.distance, &Part::sink));
  }
  builder.copy(input(), output(builder.rank() * problem.bytes), problem.bytes);
}

// Each rank keeps the total of its group, and the prefix of the group that ends at or before it.
void scan(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const int rank = builder.rank();
  const int ranks = builder.size();
  const bool inclusive = problem.collective == Collective::kScan;
  const auto replace = [&](Place& value, const Step& step, Place source, Place second = {}) {
    value = builder.scratch_for(value);
    builder.add(step, {problem.bytes, source, second, value});
  };
  const Step locally{.action = Action::kCombine};

  Place total = input();
  Place prefix = inclusive ? input() : Place();
  Place lower;  // The total of the half before this rank's.
  for (int distance = 1; distance < ranks; distance *= 2) {
    const int partner = rank ^ distance;
    if (partner >= ranks) continue;
    // Only the ranks after a group have a use for its total.
    const bool needs_total = group_of(rank, 2 * distance, ranks).end < ranks;
    if (rank < partner || needs_total) {
      builder.add(pass_on(builder.only(partner)), {.bytes = problem.bytes, .source = total});
    }
    const Step fold = combine_with(builder, partner);
    if (rank < partner) {
      if (needs_total) replace(total, fold, total);
    } else if (!needs_total) {
      replace(prefix, fold, prefix);
    } else {
      replace(lower, fold, {});
      for (Place* value : {&prefix, &total}) {
        // A second operand must be in scratch.
        if (value->region == schedule::Region::kInput) replace(*value, locally, input());
        replace(*value, locally, lower, *value);
      }
    }
  }
  if (!prefix) return;
  builder.add(
      {.action = Action::kComplete, .terms = static_cast<uint32_t>(rank + (inclusive ? 1 : 0))},
      {.bytes = problem.bytes, .source = prefix, .sink = output()});
}

// At worst, the last rank serves the whole lower half.
double most_messages(int ranks) {
  const int top = top_distance(ranks);
  return 2 * levels_of(ranks) + (ranks == 1 ? 0 : top / (ranks - top) - 1);
}

Offer offer_reduction(const Problem& problem) {
  const int ranks = problem.topology.ranks;
  const double partial = problem.bytes * problem.growth;
  const double moved = levels_of(ranks) * partial;
  const bool is_scan = problem.collective != Collective::kAllReduce;
  // A scan folds each message from below into two values, and ends with a pass out of scratch.
  return price(problem,
               {.flow = Flow::kLockstep,
                .traffic = is_scan ? Traffic::kOneWay : traffic_in_a_butterfly(problem),
                .hops = levels_of(ranks),
                .part_bytes = problem.bytes,
                .chunk_bytes = fit_chunk(problem, problem.growth),
                .busiest = {.messages = is_scan ? 2 * levels_of(ranks) : most_messages(ranks),
                            .sent = moved,
                            .received = moved,
                            .local = is_scan ? 3 * moved + partial : moved},
                .reach = {Partners::kButterfly}});
}

Offer offer_all_gather(const Problem& problem) {
  const int ranks = problem.topology.ranks;
  const double block = problem.bytes;
  const double others = ranks - 1;
  return price(problem, {.flow = Flow::kLockstep,
                         .traffic = traffic_in_a_butterfly(problem),
                         .hops = levels_of(ranks),
                         .part_bytes = problem.bytes,
                         .chunk_bytes = fit_chunk(problem, top_distance(ranks)),
                         .busiest = {.messages = most_messages(ranks),
                                     .parts = 2 * others,
                                     .sent = others * block,
                                     .received = others * block,
                                     .local = block},
                         .reach = {Partners::kButterfly, 2}});
}

constexpr const char* kName = "recursive_doubling";
constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kAllReduce, kName, Order::kCanonical, offer_reduction, all_reduce},
    {Collective::kAllGather, kName, Order::kCanonical, offer_all_gather, all_gather},
    {Collective::kScan, kName, Order::kCanonical, offer_reduction, scan},
    {Collective::kExclusiveScan, kName, Order::kCanonical, offer_reduction, scan},
});

}  // namespace

std::span<const Entry> recursive_doubling() { return kEntries; }

}  // namespace rf::algorithms
