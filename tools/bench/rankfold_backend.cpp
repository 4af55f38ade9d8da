#include "bench/rankfold_backend.hpp"

#include "base/error.hpp"

namespace rf::bench {
namespace {

void check(rf_status status) {
  if (status != RF_OK) throw Error(status, rf_last_error());
}

rf_comm* join_job(const rf_comm_options* options) {
  rf_comm* comm = nullptr;
  check(rf_comm_create_from_env(options, &comm));
  return comm;
}

}  // namespace

RankfoldBackend::RankfoldBackend(const rf_comm_options* options)
    : RankfoldBackend(join_job(options)) {}

RankfoldBackend::RankfoldBackend(rf_comm* comm)
    : comm_(comm, &rf_comm_destroy), premul_factor_(premul_factor(rf_comm_rank(comm))) {
  premul_options_.struct_size = sizeof premul_options_;
  premul_options_.scale = &premul_factor_;
  premul_options_.scale_dtype = RF_I32;
}

void RankfoldBackend::run(const Call& call) {
  rf_comm* const comm = comm_.get();
  const rf_call_options* const options = call.op == RF_PREMUL_SUM ? &premul_options_ : nullptr;
  switch (call.collective) {
    case Collective::kAllReduce:
      return check(
          rf_all_reduce(comm, call.send, call.recv, call.count, call.dtype, call.op, options));
    case Collective::kReduce:
      return check(rf_reduce(comm, call.send, call.recv, call.count, call.dtype, call.op, call.root,
                             options));
    case Collective::kReduceScatter:
      return check(
          rf_reduce_scatter(comm, call.send, call.recv, call.count, call.dtype, call.op, options));
    case Collective::kAllGather:
      return check(rf_all_gather(comm, call.send, call.recv, call.count, call.dtype, nullptr));
    case Collective::kBroadcast:
      return check(
          rf_broadcast(comm, call.send, call.recv, call.count, call.dtype, call.root, nullptr));
    case Collective::kAllToAll:
      return check(rf_all_to_all(comm, call.send, call.recv, call.count, call.dtype, nullptr));
    case Collective::kBarrier:
      return check(rf_barrier(comm, nullptr));
    case Collective::kSendRecv:
      return shift_round_ring(
          rank(), size(),
          [&](int peer) { check(rf_send(comm, call.send, call.count, call.dtype, peer, nullptr)); },
          [&](int peer) {
            check(rf_recv(comm, call.recv, call.count, call.dtype, peer, nullptr));
          });
  }
}

}  // namespace rf::bench
