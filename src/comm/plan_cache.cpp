#include "comm/plan_cache.hpp"

#include <bit>

#include "algorithms/tuning.hpp"
#include "base/machine.hpp"

namespace rf::comm {
namespace {

// A plan has a few steps for each rank, so this keeps the cache to a few MiB.
size_t most_plans(int ranks) { return std::clamp(16384 / ranks, 32, 2048); }

}  // namespace

static_assert(sizeof(kernels::Scale) == algorithms::kScaleBytes);

PlanCache::PlanCache(int rank, const algorithms::Topology& topology)
    : rank_(rank), topology_(topology) {
  // A world of one opens nothing, not even the files that describe the cache.
  const size_t cache_bytes = topology.ranks == 1 ? kTypicalCacheBytes : cache_sizes().last_level;
  // Staging, the program and other programs need most of the cache.
  cache_share_bytes_ = std::max(cache_bytes / 4 / static_cast<size_t>(topology.ranks), kMiB);
  transfer_.schedule = {.steps = {{}}, .peers = {0}};
}

bool PlanCache::should_stream(BufferSizes sizes) const {
  return sizes.send + sizes.recv > cache_share_bytes_;
}

const PlanCache::Plans::value_type& PlanCache::find_or_make(const Key& key,
                                                            const CollectiveCall& call) {
  if (const auto found = plans_.find(key); found != plans_.end()) return *found;
  const BufferSizes sizes = check_signature(call, rank_, topology_.ranks);
  const Signature signature = key.signature();
  const bool folds = is_reduction(call.collective);
  Plan plan{.signature = signature,
            .sizes = sizes,
            .schedule = algorithms::make_schedule(signature, rank_, topology_),
            .kernel = folds ? kernels::find_fold_kernel(call.dtype, call.op) : nullptr,
            .element_shift =
                folds ? static_cast<uint32_t>(std::countr_zero(find_dtype(call.dtype)->size)) : 0,
            .stream_output = should_stream(sizes)};
  if (plans_.size() >= most_plans(topology_.ranks)) {
    latest_ = nullptr;
    plans_.clear();
  }
  return *plans_.emplace(key, std::move(plan)).first;
}

const Plan& PlanCache::plan_transfer(const TransferCall& call) {
  const size_t bytes = check_transfer(call, rank_, topology_.ranks);
  const schedule::Peers peer{0, 1};
  schedule::Schedule& schedule = transfer_.schedule;
  schedule.peers[0] = call.peer;
  schedule.steps[0] =
      call.sending ? schedule::Step{.bytes = bytes, .source = schedule::input(), .to = peer}
                   : schedule::Step{.bytes = bytes, .from = peer, .sink = schedule::output()};
  schedule.chunk_bytes = algorithms::choose_one_way_chunk_bytes(bytes, topology_);
  schedule.rounds = divide_up(bytes, schedule.chunk_bytes);
  transfer_.stream_output = should_stream({0, bytes});
  return transfer_;
}

}  // namespace rf::comm
