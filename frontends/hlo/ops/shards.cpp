// Manual computations. Outside them every rank has the whole tensor, so going in takes a view of
// it, and coming out an all-gather.
#include <algorithm>

#include "lanes/sweep.hpp"
#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

int64_t place_in(const std::vector<Dims>& groups, int64_t partition) {
  for (const Dims& group : groups) {
    const auto found = std::ranges::find(group, partition);
    if (found != group.end()) return found - group.begin();
  }
  return 0;
}

Tensor cut(const Rank& rank, const Tiling& tiling, const Tensor& whole) {
  const Type shard = tiling.shard();
  // Any terms with the right sum will do.
  if (place_in(tiling.unreduced, rank.partition()) != 0) return Tensor::zeros(shard);
  int64_t tile = place_in(tiling.groups, rank.partition());
  Dims starts(shard.rank());
  for (size_t dim = starts.size(); dim-- > 0; tile /= tiling.parts[dim]) {
    starts[dim] = tile % tiling.parts[dim] * shard.shape[dim];
  }
  return whole.sliced(starts, shard.shape).compact();
}

Tensor sum_terms(rf_comm* comm, const Tensor& term) {
  const Element element = term.width() == 1 ? widened(term.element()) : term.element();
  const Tensor sum = converted(term, element).copied();
  check(rf_all_reduce(comm, sum.data, sum.data, sum.type.count(), info(element).dtype, RF_SUM,
                      nullptr));
  return converted(sum, term.element());
}

Tensor join(const Rank& rank, const Tiling& tiling, Tensor shard) {
  if (!tiling.unreduced.empty()) shard = sum_terms(rank.channel(tiling.unreduced_channel), shard);
  if (tiling.groups.empty()) return shard;
  shard = shard.dense();
  const Tensor tiles = Tensor::allocate({shard.element(), tiling.parts + shard.shape()});
  check(rf_all_gather(rank.channel(tiling.channel), shard.data, tiles.data, shard.type.count(),
                      dtype_for_copies(shard.element()), nullptr));
  Dims order;
  for (int64_t dim = 0; dim < shard.type.rank(); ++dim) {
    order.insert(order.end(), {dim, shard.type.rank() + dim});
  }
  return tiles.transposed(order).reshaped(tiling.whole.shape);
}

Values add_cuts(Site& site, const Values& wholes) {
  Builder& builder = site.builder;
  Values shards;
  for (const Tiling& tiling : builder.lowering.boundary(site.op).inputs) {
    const Value whole = wholes[shards.size()];
    // What goes from one computation to the next with the same sharding never travels.
    const auto known = builder.wholes.find(whole);
    const Tiling* joined = known != builder.wholes.end() ? known->second.tiling : nullptr;
    if (joined != nullptr && joined->parts == tiling.parts && joined->groups == tiling.groups &&
        joined->unreduced == tiling.unreduced) {
      shards.push_back(known->second.shard);
      continue;
    }
    Action action = single([&tiling](Rank& rank, Tensors& in) { return cut(rank, tiling, in[0]); });
    shards.push_back(builder.add({&site.op, {whole}, {}, std::move(action)}, {tiling.shard()})[0]);
  }
  return shards;
}

Values add_joins(Site& site, const Values& shards) {
  Builder& builder = site.builder;
  Values wholes;
  for (const Tiling& tiling : builder.lowering.boundary(site.op).outputs) {
    const Value shard = shards[wholes.size()];
    Action action =
        single([&tiling](Rank& rank, Tensors& in) { return join(rank, tiling, in[0]); });
    wholes.push_back(builder.add({&site.op, {shard}, {}, std::move(action)}, {tiling.whole})[0]);
    builder.wholes[wholes.back()] = {shard, &tiling};
  }
  return wholes;
}

void build_manual_computation(Site& site) {
  const Values shards = add_cuts(site, site.operand_values);
  site.forward(add_joins(site, site.builder.inline_region(site.op.regions[0], shards)));
}

void build_full_to_shard(Site& site) { site.forward(add_cuts(site, site.operand_values)); }

void build_shard_to_full(Site& site) { site.forward(add_joins(site, site.operand_values)); }

}  // namespace

OpList shard_ops() {
  static constexpr auto kOps = std::to_array<NamedOp>({
      {"@SPMDFullToShardShape", build_full_to_shard},
      {"@SPMDShardToFullShape", build_shard_to_full},
      {"sdy.manual_computation", build_manual_computation},
  });
  return kOps;
}

}  // namespace rf::hlo
