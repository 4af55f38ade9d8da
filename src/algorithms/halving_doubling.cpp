// Recursive halving and doubling, after Rabenseifner. There is one slice for each rank. At distance
// 1, 2, 4, ... a rank gives half of the slices that it still holds to rank xor distance, and folds
// the partner's other half into its own, until rank r holds all of slice r. The results then go the
// same way back, to all ranks or towards the root. A half that is absent is passed over, and in one
// that is short some ranks stand in for the absent ones. So the order is the canonical one.
//
// Needs: room in a message for a partial result of each of ceil(n / 2) slices.
// Cost: a reduce_scatter takes L hops and reads (n - 1) m bytes. An all_reduce or a reduce takes
// 2 L hops and reads 2 m (n - 1) / n. A stand-in reads up to twice as much.
#include "algorithms/algorithms.hpp"
#include "algorithms/butterfly.hpp"
#include "algorithms/cost.hpp"
#include "algorithms/steps.hpp"
#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

class Halving {
 public:
  Halving(Builder& builder, const Problem& problem)
      : builder_(builder), problem_(problem), slices_(Slices::of(problem)) {
    for (int slice = 0; slice < builder.size(); ++slice) {
      values_.push_back(input(slices_.offset(slice)));
    }
  }

  void halve(int distance) {
    const int rank = builder_.rank();
    const std::vector<int> partners = partners_of(rank, distance, builder_.size());
    for (const int partner : partners) {
      send(pass_on(builder_.only(partner)), kept_by(partner, rank, distance));
    }
    const bool is_last = distance == top_distance(builder_.size());
    for (const int partner : partners) {
      std::vector<Part> parts;
      for (const int slice : kept_by(rank, partner, distance)) {
        const Place source = values_[slice];
        values_[slice] = is_last ? result_place(slice) : builder_.scratch_for(source);
        parts.push_back({.bytes = slices_.bytes(slice), .source = source, .sink = values_[slice]});
      }
      const Step step = combine_with(builder_, partner);
      if (!parts.empty()) builder_.add(is_last ? completing(builder_, step) : step, parts);
    }
  }

  void double_up(int distance) {
    const int rank = builder_.rank();
    const std::vector<int> partners = partners_of(rank, distance, builder_.size());
    const auto needs_results = [&](int member) {
      return !has_root(problem_.collective) ||
             group_of(member, distance, builder_.size()).contains(problem_.root);
    };
    for (const int partner : partners) {
      if (!needs_results(partner)) continue;
      send({.to = builder_.only(partner)}, kept_by(rank, partner, distance));
    }
    if (!needs_results(rank)) return;
    for (const int partner : partners) {
      std::vector<Part> parts;
      for (const int slice : kept_by(partner, rank, distance)) {
        values_[slice] = result_place(slice);
        parts.push_back({.bytes = slices_.bytes(slice), .sink = values_[slice]});
      }
      if (!parts.empty()) builder_.add({.from = builder_.only(partner)}, parts);
    }
  }

 private:
  // Of the slices that two partners share, those that stay with keeper. They agree with the lower
  // partner in the bits below distance, and with keeper in that bit.
  [[nodiscard]] std::vector<int> kept_by(int keeper, int other, int distance) const {
    std::vector<int> kept;
    const int first = std::min(keeper, other) % distance + (keeper & distance);
    for (int slice = first; slice < builder_.size(); slice += 2 * distance) kept.push_back(slice);
    return kept;
  }

  void send(const Step& step, const std::vector<int>& slices) {
    std::vector<Part> parts;
    parts.reserve(slices.size());
    for (const int slice : slices) {
      parts.push_back({.bytes = slices_.bytes(slice), .source = values_[slice]});
    }
    if (!parts.empty()) builder_.add(step, parts);
  }

  Place result_place(int slice) {
    if (problem_.collective == Collective::kReduceScatter) return output();
    const bool has_output = !has_root(problem_.collective) || builder_.rank() == problem_.root;
    return has_output ? output(slices_.offset(slice)) : builder_.scratch();
  }

  Builder& builder_;
  const Problem& problem_;
  Slices slices_;
  std::vector<Place> values_;  // Where this rank has each slice.
};

void build(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  if (builder.size() == 1) return reduce_alone(builder, problem);
  Halving halving(builder, problem);
  for (int distance = 1; distance < builder.size(); distance *= 2) halving.halve(distance);
  if (problem.collective == Collective::kReduceScatter) return;
  for (int distance = top_distance(builder.size()); distance != 0; distance /= 2) {
    halving.double_up(distance);
  }
}

Offer offer(const Problem& problem) {
  const int ranks = problem.topology.ranks;
  const size_t slice = Slices::of(problem).longest;
  const int phases = problem.collective == Collective::kReduceScatter ? 1 : 2;
  const int hops = phases * levels_of(ranks);
  const double results = (ranks - 1.0) * slice;
  const double partials = results * problem.growth;
  const double moved = partials + (phases - 1) * results;
  const Load mean{.messages = 2.0 * hops,
                  .parts = 2.0 * phases * (ranks - 1),
                  .sent = moved,
                  .received = moved,
                  .local = partials};
  // The last rank of a short upper half does the work of several.
  const int top = top_distance(ranks);
  Load busiest = mean;
  if (ranks > 1 && ranks != 2 * top) {
    const int served = top / (ranks - top);
    busiest.messages += phases * served;
    busiest.sent += partials / 2;
    busiest.received += (moved - partials) / 2;
  }
  return price(problem, {.flow = Flow::kLockstep,
                         .traffic = has_root(problem.collective) ? Traffic::kOneWay
                                                                 : traffic_in_a_butterfly(problem),
                         .hops = hops,
                         .part_bytes = slice,
                         .chunk_bytes = fit_chunk(problem, divide_up(ranks, 2) * problem.growth),
                         .busiest = busiest,
                         .mean = mean,
                         .reach = {Partners::kButterfly, 0.5}});
}

constexpr const char* kName = "halving_doubling";
constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kAllReduce, kName, Order::kCanonical, offer, build},
    {Collective::kReduce, kName, Order::kCanonical, offer, build},
    {Collective::kReduceScatter, kName, Order::kCanonical, offer, build},
});

}  // namespace

std::span<const Entry> halving_doubling() { return kEntries; }

}  // namespace rf::algorithms
