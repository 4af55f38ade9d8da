// The functions that move data.
#include "capi/boundary.hpp"
#include "capi/comm_handle.hpp"

using rf::Collective;
using rf::comm::CollectiveCall;
using rf::comm::Details;
using rf::comm::TransferCall;

namespace {

template <typename Call>
rf_status run(const char* function, rf_comm* comm, const Call& call) {
  const rf_status status =
      rf::capi::to_status(function, [&] { rf::capi::require(comm, "comm").run(call); });
  if (status != RF_OK) rf::capi::clear_request(call.options);
  return status;
}

rf_status run(const char* function, rf_comm* comm, CollectiveCall call, const Details& details) {
  call.details = &details;
  return run(function, comm, call);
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

rf_status rf_gather(rf_comm* comm, const void* send, void* recv, size_t count_per_rank,
                    rf_dtype dtype, int root, const rf_call_options* options) {
  return run(
      __func__, comm,
      CollectiveCall{Collective::kGather, send, recv, count_per_rank, dtype, 0, root, options});
}

rf_status rf_scatter(rf_comm* comm, const void* send, void* recv, size_t count_per_rank,
                     rf_dtype dtype, int root, const rf_call_options* options) {
  return run(
      __func__, comm,
      CollectiveCall{Collective::kScatter, send, recv, count_per_rank, dtype, 0, root, options});
}

rf_status rf_scan(rf_comm* comm, const void* send, void* recv, size_t count, rf_dtype dtype,
                  rf_op op, const rf_call_options* options) {
  return run(__func__, comm,
             CollectiveCall{Collective::kScan, send, recv, count, dtype, op, 0, options});
}

rf_status rf_exclusive_scan(rf_comm* comm, const void* send, void* recv, size_t count,
                            rf_dtype dtype, rf_op op, const rf_call_options* options) {
  return run(__func__, comm,
             CollectiveCall{Collective::kExclusiveScan, send, recv, count, dtype, op, 0, options});
}

rf_status rf_permute(rf_comm* comm, const void* send, void* recv, size_t count, rf_dtype dtype,
                     const rf_rank_pair* pairs, size_t pair_count, const rf_call_options* options) {
  return run(__func__, comm, {Collective::kPermute, send, recv, count, dtype, 0, 0, options},
             {.pairs = pairs, .pair_count = pair_count});
}

rf_status rf_all_gather_v(rf_comm* comm, const void* send, size_t send_count, void* recv,
                          const size_t* recv_counts, const size_t* recv_offsets, rf_dtype dtype,
                          const rf_call_options* options) {
  return run(__func__, comm,
             {Collective::kAllGatherV, send, recv, send_count, dtype, 0, 0, options},
             {.recv = {recv_counts, recv_offsets}});
}

rf_status rf_gather_v(rf_comm* comm, const void* send, size_t send_count, void* recv,
                      const size_t* recv_counts, const size_t* recv_offsets, rf_dtype dtype,
                      int root, const rf_call_options* options) {
  return run(__func__, comm,
             {Collective::kGatherV, send, recv, send_count, dtype, 0, root, options},
             {.recv = {recv_counts, recv_offsets}});
}

rf_status rf_scatter_v(rf_comm* comm, const void* send, const size_t* send_counts,
                       const size_t* send_offsets, void* recv, size_t recv_count, rf_dtype dtype,
                       int root, const rf_call_options* options) {
  return run(__func__, comm,
             {Collective::kScatterV, send, recv, recv_count, dtype, 0, root, options},
             {.send = {send_counts, send_offsets}});
}

rf_status rf_all_to_all_v(rf_comm* comm, const void* send, const size_t* send_counts,
                          const size_t* send_offsets, void* recv, const size_t* recv_counts,
                          const size_t* recv_offsets, rf_dtype dtype,
                          const rf_call_options* options) {
  return run(__func__, comm, {Collective::kAllToAllV, send, recv, 0, dtype, 0, 0, options},
             {{send_counts, send_offsets}, {recv_counts, recv_offsets}});
}

rf_status rf_all_to_all_w(rf_comm* comm, const void* send, const size_t* send_counts,
                          const size_t* send_byte_offsets, const rf_dtype* send_dtypes, void* recv,
                          const size_t* recv_counts, const size_t* recv_byte_offsets,
                          const rf_dtype* recv_dtypes, const rf_call_options* options) {
  return run(__func__, comm, {Collective::kAllToAllW, send, recv, 0, 0, 0, 0, options},
             {{send_counts, send_byte_offsets, send_dtypes},
              {recv_counts, recv_byte_offsets, recv_dtypes}});
}

rf_status rf_reduce_scatter_v(rf_comm* comm, const void* send, void* recv, const size_t* counts,
                              rf_dtype dtype, rf_op op, const rf_call_options* options) {
  return run(__func__, comm, {Collective::kReduceScatterV, send, recv, 0, dtype, op, 0, options},
             {.send = {counts}});
}

rf_status rf_send(rf_comm* comm, const void* send, size_t count, rf_dtype dtype, int peer,
                  const rf_call_options* options) {
  return run(__func__, comm,
             TransferCall{{"count", "peer", send, count, peer}, {}, dtype, options});
}

rf_status rf_recv(rf_comm* comm, void* recv, size_t count, rf_dtype dtype, int peer,
                  const rf_call_options* options) {
  return run(__func__, comm,
             TransferCall{{}, {"count", "peer", recv, count, peer}, dtype, options});
}

rf_status rf_probe(rf_comm* comm, int peer, int tag, int* out_found) {
  return rf::capi::to_status(__func__, [&] {
    int& found = rf::capi::require(out_found, "out_found") = 0;
    found = rf::capi::require(comm, "comm").probe(peer, tag) ? 1 : 0;
  });
}

rf_status rf_send_recv(rf_comm* comm, const void* send, size_t send_count, int target, void* recv,
                       size_t recv_count, int source, rf_dtype dtype,
                       const rf_call_options* options) {
  return run(__func__, comm,
             TransferCall{{"send_count", "target", send, send_count, target},
                          {"recv_count", "source", recv, recv_count, source},
                          dtype,
                          options});
}
