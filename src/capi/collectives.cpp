// The functions that move data.
#include "capi/boundary.hpp"
#include "capi/comm_handle.hpp"

using rf::Collective;
using rf::comm::CollectiveCall;
using rf::comm::TransferCall;

namespace {

template <typename Call>
rf_status run(const char* function, rf_comm* comm, const Call& call) {
  return rf::capi::to_status(function, [&] { rf::capi::require(comm, "comm").run(call); });
}

}  // namespace

rf_status rf_all_reduce(rf_comm* comm, const void* send, void* recv, size_t count, rf_dtype dtype,
                        rf_op op, const rf_call_options* options) {
  return run(__func__, comm,
             CollectiveCall{Collective::kAllReduce, send, recv, count, dtype, op, 0, options});
}

rf_status rf_reduce(rf_comm* comm, const void* send, void* recv, size_t count, rf_dtype dtype,
                    rf_op op, int root, const rf_call_options* options) {
  return run(__func__, comm,
             CollectiveCall{Collective::kReduce, send, recv, count, dtype, op, root, options});
}

rf_status rf_reduce_scatter(rf_comm* comm, const void* send, void* recv, size_t count_per_rank,
                            rf_dtype dtype, rf_op op, const rf_call_options* options) {
  return run(__func__, comm,
             CollectiveCall{Collective::kReduceScatter, send, recv, count_per_rank, dtype, op, 0,
                            options});
}

rf_status rf_all_gather(rf_comm* comm, const void* send, void* recv, size_t count_per_rank,
                        rf_dtype dtype, const rf_call_options* options) {
  return run(
      __func__, comm,
      CollectiveCall{Collective::kAllGather, send, recv, count_per_rank, dtype, 0, 0, options});
}

rf_status rf_all_to_all(rf_comm* comm, const void* send, void* recv, size_t count_per_rank,
                        rf_dtype dtype, const rf_call_options* options) {
  return run(
      __func__, comm,
      CollectiveCall{Collective::kAllToAll, send, recv, count_per_rank, dtype, 0, 0, options});
}

rf_status rf_broadcast(rf_comm* comm, const void* send, void* recv, size_t count, rf_dtype dtype,
                       int root, const rf_call_options* options) {
  return run(__func__, comm,
             CollectiveCall{Collective::kBroadcast, send, recv, count, dtype, 0, root, options});
}

rf_status rf_barrier(rf_comm* comm, const rf_call_options* options) {
  return run(__func__, comm,
             CollectiveCall{.collective = Collective::kBarrier, .options = options});
}

rf_status rf_send(rf_comm* comm, const void* send, size_t count, rf_dtype dtype, int peer,
                  const rf_call_options* options) {
  return run(__func__, comm, TransferCall{true, send, count, dtype, peer, options});
}

rf_status rf_recv(rf_comm* comm, void* recv, size_t count, rf_dtype dtype, int peer,
                  const rf_call_options* options) {
  return run(__func__, comm, TransferCall{false, recv, count, dtype, peer, options});
}
