#include "bench/rankfold_backend.hpp"

#include "job.hpp"

namespace rf::bench {

using tools::check;

RankfoldBackend::RankfoldBackend(const rf_comm_options* options)
    : RankfoldBackend(tools::join_job(options)) {}

RankfoldBackend::RankfoldBackend(rf_comm* comm)
    : comm_(comm, &rf_comm_destroy), premul_factor_(premul_factor(rf_comm_rank(comm))) {
  premul_options_.struct_size = sizeof premul_options_;
  premul_options_.scale = &premul_factor_;
  premul_options_.scale_dtype = RF_I32;
  const int ranks = rf_comm_size(comm);
  for (int source = 0; source < ranks; ++source) ring_.push_back({source, (source + 1) % ranks});
}

void RankfoldBackend::run(const Call& call) {
  if (call.collective != Collective::kSendRecv) return check(start(call, options_for(call)));
  rf_comm* const comm = comm_.get();
  shift_round_ring(
      rank(), size(),
      [&](int peer) { check(rf_send(comm, call.send, call.count, call.dtype, peer, nullptr)); },
      [&](int peer) { check(rf_recv(comm, call.recv, call.count, call.dtype, peer, nullptr)); });
}

void RankfoldBackend::run_together(std::span<const Call> calls, Mode mode) {
  if (mode == Mode::kGrouped) {
    check(rf_group_start());
    for (const Call& call : calls) check(start(call, options_for(call)));
    return check(rf_group_end(nullptr));
  }
  requests_.clear();
  for (const Call& call : calls) {
    rf_call_options options = call.op == RF_PREMUL_SUM ? premul_options_ : rf_call_options{};
    options.struct_size = sizeof options;
    options.out_request = &requests_.emplace_back();
    check(start(call, &options));
  }
  for (rf_request* const request : requests_) {
    const rf_status status = rf_request_wait(request);
    rf_request_destroy(request);
    check(status);
  }
}

std::shared_ptr<std::byte> RankfoldBackend::allocate_shared(size_t bytes) {
  void* memory = nullptr;
  check(rf_mem_alloc(bytes, nullptr, &memory));
  return {static_cast<std::byte*>(memory), &rf_mem_free};
}

rf_status RankfoldBackend::start(const Call& call, const rf_call_options* options) {
  rf_comm* const comm = comm_.get();
  const auto& [collective, send, recv, count, dtype, op, root] = call;
  switch (collective) {
    case Collective::kAllReduce:
      return rf_all_reduce(comm, send, recv, count, dtype, op, options);
    case Collective::kReduce:
      return rf_reduce(comm, send, recv, count, dtype, op, root, options);
    case Collective::kReduceScatter:
      return rf_reduce_scatter(comm, send, recv, count, dtype, op, options);
    case Collective::kAllGather:
      return rf_all_gather(comm, send, recv, count, dtype, options);
    case Collective::kBroadcast:
      return rf_broadcast(comm, send, recv, count, dtype, root, options);
    case Collective::kAllToAll:
      return rf_all_to_all(comm, send, recv, count, dtype, options);
    case Collective::kBarrier:
      return rf_barrier(comm, options);
    case Collective::kSendRecv:
      return rf_send_recv(comm, send, count, ring_[rank()].target, recv, count,
                          (rank() + size() - 1) % size(), dtype, options);
    case Collective::kGather:
      return rf_gather(comm, send, recv, count, dtype, root, options);
    case Collective::kScatter:
      return rf_scatter(comm, send, recv, count, dtype, root, options);
    case Collective::kScan:
      return rf_scan(comm, send, recv, count, dtype, op, options);
    case Collective::kExclusiveScan:
      return rf_exclusive_scan(comm, send, recv, count, dtype, op, options);
    case Collective::kPermute:
      return rf_permute(comm, send, recv, count, dtype, ring_.data(), ring_.size(), options);
    default:
      return start_uneven(call, options);
  }
}

rf_status RankfoldBackend::start_uneven(const Call& call, const rf_call_options* options) {
  rf_comm* const comm = comm_.get();
  const auto& [collective, send, recv, count, dtype, op, root] = call;
  counts_.assign(ring_.size(), count);
  const size_t* const counts = counts_.data();
  switch (collective) {
    case Collective::kAllGatherV:
      return rf_all_gather_v(comm, send, count, recv, counts, nullptr, dtype, options);
    case Collective::kGatherV:
      return rf_gather_v(comm, send, count, recv, counts, nullptr, dtype, root, options);
    case Collective::kScatterV:
      return rf_scatter_v(comm, send, counts, nullptr, recv, count, dtype, root, options);
    case Collective::kAllToAllV:
      return rf_all_to_all_v(comm, send, counts, nullptr, recv, counts, nullptr, dtype, options);
    case Collective::kReduceScatterV:
      return rf_reduce_scatter_v(comm, send, recv, counts, dtype, op, options);
    default:
      dtypes_.assign(ring_.size(), dtype);
      return rf_all_to_all_w(comm, send, counts, nullptr, dtypes_.data(), recv, counts, nullptr,
                             dtypes_.data(), options);
  }
}

}  // namespace rf::bench
