#include "comm/planner.hpp"

#include "algorithms/tuning.hpp"
#include "base/error.hpp"
#include "base/machine.hpp"

namespace rf::comm {
namespace {

// A plan has a few steps for each rank, so this keeps the cache to a few MiB.
size_t most_plans(int ranks) { return std::clamp(8192 / ranks, 16, 2048); }

}  // namespace

static_assert(sizeof(kernels::Scale) == algorithms::kScaleBytes);

Planner::Planner(int rank, const algorithms::Topology& topology, int machine_ranks,
                 const Settings& settings)
    : rank_(rank), topology_(topology), policy_(settings), blocks_(rank, topology.ranks) {
  // A world of one opens nothing, not even the files that describe the cache.
  const size_t cache_bytes = topology.ranks == 1 ? kTypicalCacheBytes : cache_sizes().last_level;
  // The program and other programs need the rest of the cache.
  const auto ranks = static_cast<size_t>(machine_ranks);
  const size_t share = cache_bytes / 8 * 5 / ranks;
  const size_t staging = ranks * topology.max_message_bytes;
  cache_share_bytes_ = std::max(share, staging + kMiB) - staging;
}

std::shared_ptr<const engine::Plan> Planner::plan_fence() const {
  const algorithms::Problem barrier{.collective = Collective::kBarrier, .topology = topology_};
  const algorithms::Entry& entry =
      algorithms::Policy(Settings()).choose(barrier, algorithms::Reordering::kHarmless);
  auto plan = std::make_shared<engine::Plan>();
  algorithms::make_schedule(entry, barrier, {}, rank_, plan->schedule);
  return plan;
}

void Planner::prepare(const CollectiveCall& call, const rf_call_options& options,
                      engine::Task& task, std::shared_ptr<const engine::Plan>* keeper) {
  task.input = static_cast<const std::byte*>(call.send);
  task.output = static_cast<std::byte*>(call.recv);
  const Key key = key_of(call, options.user_element_size);
  if (call.details == nullptr) [[likely]] {
    if (latest_ == nullptr || latest_->first != key) latest_ = &find_or_make(key, call);
    task.plan = latest_->second.get();
    const BufferSizes sizes{task.plan->send_bytes, task.plan->recv_bytes};
    task.overwrites_input = check_buffers(call, sizes, rank_ * std::min(sizes.send, sizes.recv));
    if (keeper != nullptr) *keeper = latest_->second;
  } else {
    const size_t element_bytes = check_kind(call, options.user_element_size, topology_.ranks);
    const Shape shape = blocks_.read(call, element_bytes);
    LatestWithArrays& latest = repeat_or_make(key, call, element_bytes, shape);
    latest.has_keepers |= keeper != nullptr;
    task.plan = latest.plan.get();
    task.overwrites_input = shape.overwrites_input;
    if (keeper != nullptr) *keeper = latest.plan;
  }
  if (call.options == nullptr && call.op != RF_PREMUL_SUM && call.op != RF_USER) return;
  if (options.tag != 0) throw_invalid("options.tag is only for sends and receives");
  const OpArguments arguments = read_op_arguments(options, call.dtype, call.op);
  task.scale = arguments.scale;
  task.user = arguments.user;
  task.user.element_size = task.plan->reduction.element_size;
}

std::span<engine::Transfer> Planner::prepare(const TransferCall& call,
                                             const rf_call_options& options,
                                             Transfers& room) const {
  const std::span transfers = check_transfers(call, options, topology_.ranks, room);
  for (engine::Transfer& transfer : transfers) choose_chunks(transfer);
  return transfers;
}

void Planner::choose_chunks(engine::Transfer& transfer) const {
  transfer.chunk_bytes = algorithms::choose_one_way_chunk_bytes(transfer.bytes, topology_);
  transfer.stream = should_stream(transfer.bytes);
}

Planner::LatestWithArrays& Planner::repeat_or_make(const Key& key, const CollectiveCall& call,
                                                   size_t element_bytes, const Shape& shape) {
  LatestWithArrays& latest =
      with_arrays_[call.root * kCollectives.size() + static_cast<size_t>(call.collective)];
  if (latest.key == key && latest.shape.equals(shape)) return latest;
  latest.key.reset();
  if (!latest.plan || latest.has_keepers) latest.plan = std::make_shared<engine::Plan>();
  latest.has_keepers = false;
  make_plan(call, element_bytes, shape, *latest.plan);
  latest.shape.keep(shape);
  latest.key = key;
  return latest;
}

const Planner::Plans::value_type& Planner::find_or_make(const Key& key,
                                                        const CollectiveCall& call) {
  if (const auto found = plans_.find(key); found != plans_.end()) return *found;
  const size_t element_bytes = check_kind(call, key.user_element_size, topology_.ranks);
  const BufferSizes sizes = check_sizes(call, element_bytes, rank_, topology_.ranks);
  auto plan = std::make_shared<engine::Plan>();
  make_plan(call, element_bytes,
            {.count = call.count,
             .problem_bytes = call.count * element_bytes,
             .sizes = sizes,
             .moved_bytes = sizes.send + sizes.recv},
            *plan);
  if (plans_.size() >= most_plans(topology_.ranks)) {
    latest_ = nullptr;
    plans_.clear();
  }
  return *plans_.emplace(key, std::move(plan)).first;
}

void Planner::make_plan(const CollectiveCall& call, size_t element_bytes, const Shape& shape,
                        engine::Plan& plan) const {
  if (element_bytes > topology_.max_message_bytes) {
    throw_invalid("options.user_element_size is {}; with {} ranks the most is {}", element_bytes,
                  topology_.ranks, topology_.max_message_bytes);
  }
  const bool has_own_size = call.dtype == RF_BYTE && element_bytes != 1;
  plan.signature = Signature::make(call.collective, shape.count, call.dtype, call.op, call.root,
                                   has_own_size ? element_bytes : 0);
  plan.signature.checksum = shape.checksum;
  algorithms::Problem problem{.collective = carried_out_as(call.collective),
                              .bytes = shape.problem_bytes,
                              .root = call.root,
                              .has_scales = call.op == RF_PREMUL_SUM,
                              .topology = topology_};
  plan.reduction = {};
  plan.workspace_bytes = 0;
  if (is_reduction(call.collective)) {
    plan.reduction = kernels::find_reduction(call.dtype, call.op, element_bytes);
    // A step may fold one more operand than there are ranks.
    plan.workspace_bytes = kernels::workspace_bytes(plan.reduction, topology_.ranks + 1);
    problem.element_bytes = element_bytes;
    problem.growth = plan.reduction.partial_size / element_bytes;
  }
  const algorithms::Reordering reordering = algorithms::judge_reordering(call.dtype, call.op);
  problem.may_reorder = policy_.may_reorder(reordering);
  const algorithms::Entry& entry = policy_.choose(problem, reordering);
  algorithms::make_schedule(entry, problem, shape.blocks, rank_, plan.schedule);
  plan.algorithm = entry.name;
  plan.send_bytes = shape.sizes.send;
  plan.recv_bytes = shape.sizes.recv;
  plan.stream_output = should_stream(shape.moved_bytes);
}

}  // namespace rf::comm
