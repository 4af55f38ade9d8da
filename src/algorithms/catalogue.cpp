#include "algorithms/catalogue.hpp"

#include <array>

#include "algorithms/tuning.hpp"
#include "base/dtype.hpp"

namespace rf::algorithms {
namespace {

// A barrier is an all_reduce of nothing.
constexpr auto kCatalogue = std::to_array<Entry>({
    {Collective::kAllReduce, Algorithm::kOneShot, one_shot_all_reduce},
    {Collective::kAllReduce, Algorithm::kTwoShot, two_shot_all_reduce},
    {Collective::kBarrier, Algorithm::kOneShot, one_shot_all_reduce},
    {Collective::kBarrier, Algorithm::kTwoShot, two_shot_all_reduce},
    {Collective::kReduce, Algorithm::kOneShot, one_shot_reduce},
    {Collective::kReduce, Algorithm::kTwoShot, two_shot_reduce},
    {Collective::kReduceScatter, Algorithm::kOneShot, one_shot_reduce_scatter},
    {Collective::kAllGather, Algorithm::kOneShot, one_shot_all_gather},
    {Collective::kAllToAll, Algorithm::kOneShot, one_shot_all_to_all},
    {Collective::kBroadcast, Algorithm::kOneShot, one_shot_broadcast},
});

const Entry& find_entry(Collective collective, Algorithm wanted) {
  const auto* found = std::ranges::find_if(kCatalogue, [&](const Entry& entry) {
    return entry.collective == collective && entry.algorithm == wanted;
  });
  if (found != kCatalogue.end()) return *found;
  return *std::ranges::find(kCatalogue, collective, &Entry::collective);
}

}  // namespace

std::span<const Entry> catalogue() { return kCatalogue; }

schedule::Schedule make_schedule(const Signature& call, int rank, const Topology& topology) {
  const DtypeInfo* dtype = find_dtype(call.dtype());
  const size_t bytes = dtype == nullptr ? 0 : call.count * dtype->size;
  const Algorithm wanted = topology.forced == Algorithm::kAuto
                               ? choose_algorithm(call.collective(), bytes, topology)
                               : topology.forced;
  const Entry& entry = find_entry(call.collective(), wanted);
  const Shape shape = choose_shape(bytes, call.root(), topology);

  schedule::Builder builder(rank, topology.ranks);
  if (call.op() == RF_PREMUL_SUM) exchange_scales(builder, kScaleBytes);
  entry.build(builder, shape);
  return std::move(builder).finish(choose_chunk_bytes(entry.collective, bytes, topology));
}

}  // namespace rf::algorithms
