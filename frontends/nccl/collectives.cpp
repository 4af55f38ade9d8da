// The functions that move data.
#include "group.hpp"

namespace rf::nccl {
namespace {

ncclResult_t submit_call(const char* function, ncclComm_t handle, Call call) {
  return guard_member(function, handle, [&] {
    Communicator& comm = Communicator::from_handle(handle);
    Group* const group = Group::open();
    {
      const Communicator::Use use = comm.enter();
      const bool starts_here = group == nullptr && comm.config().blocking;
      try {
        call.prepare(use);
        if (starts_here) call.read_scalar();
      } catch (const std::exception&) {
        if (call.is_collective()) comm.refuse_collective();
        throw;
      }
      if (starts_here) {
        check(call.start(use.comm()));
        return ncclSuccess;
      }
    }
    if (group != nullptr) {
      group->add(comm, call);
      return ncclSuccess;
    }
    Group alone;
    alone.add(comm, call);
    return alone.run();
  });
}

}  // namespace
}  // namespace rf::nccl

using rf::nccl::number_in;
using rf::nccl::submit_call;
using Kind = rf::nccl::Call::Kind;

ncclResult_t ncclAllReduce(const void* send, void* recv, size_t count, ncclDataType_t datatype,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return submit_call(
      __func__, comm,
      {Kind::kAllReduce, send, recv, count, number_in(datatype), number_in(op), 0, stream});
}
RF_NCCL_PROFILING_NAME(ncclAllReduce);

ncclResult_t ncclReduce(const void* send, void* recv, size_t count, ncclDataType_t datatype,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return submit_call(
      __func__, comm,
      {Kind::kReduce, send, recv, count, number_in(datatype), number_in(op), root, stream});
}
RF_NCCL_PROFILING_NAME(ncclReduce);

ncclResult_t ncclReduceScatter(const void* send, void* recv, size_t count_per_rank,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  return submit_call(__func__, comm,
                     {Kind::kReduceScatter, send, recv, count_per_rank, number_in(datatype),
                      number_in(op), 0, stream});
}
RF_NCCL_PROFILING_NAME(ncclReduceScatter);

ncclResult_t ncclBroadcast(const void* send, void* recv, size_t count, ncclDataType_t datatype,
                           int root, ncclComm_t comm, cudaStream_t stream) {
  return submit_call(__func__, comm,
                     {Kind::kBroadcast, send, recv, count, number_in(datatype), 0, root, stream});
}
RF_NCCL_PROFILING_NAME(ncclBroadcast);

ncclResult_t ncclBcast(void* buffer, size_t count, ncclDataType_t datatype, int root,
                       ncclComm_t comm, cudaStream_t stream) {
  return submit_call(
      __func__, comm,
      {Kind::kBroadcast, buffer, buffer, count, number_in(datatype), 0, root, stream});
}
RF_NCCL_PROFILING_NAME(ncclBcast);

ncclResult_t ncclAllGather(const void* send, void* recv, size_t count_per_rank,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  return submit_call(
      __func__, comm,
      {Kind::kAllGather, send, recv, count_per_rank, number_in(datatype), 0, 0, stream});
}
RF_NCCL_PROFILING_NAME(ncclAllGather);

ncclResult_t ncclAlltoAll(const void* send, void* recv, size_t count_per_rank,
                          ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  return submit_call(
      __func__, comm,
      {Kind::kAllToAll, send, recv, count_per_rank, number_in(datatype), 0, 0, stream});
}
RF_NCCL_PROFILING_NAME(ncclAlltoAll);

ncclResult_t ncclGather(const void* send, void* recv, size_t count_per_rank,
                        ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream) {
  return submit_call(
      __func__, comm,
      {Kind::kGather, send, recv, count_per_rank, number_in(datatype), 0, root, stream});
}
RF_NCCL_PROFILING_NAME(ncclGather);

ncclResult_t ncclScatter(const void* send, void* recv, size_t count_per_rank,
                         ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream) {
  return submit_call(
      __func__, comm,
      {Kind::kScatter, send, recv, count_per_rank, number_in(datatype), 0, root, stream});
}
RF_NCCL_PROFILING_NAME(ncclScatter);

ncclResult_t ncclSend(const void* send, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return submit_call(__func__, comm,
                     {Kind::kSend, send, nullptr, count, number_in(datatype), 0, peer, stream});
}
RF_NCCL_PROFILING_NAME(ncclSend);

ncclResult_t ncclRecv(void* recv, size_t count, ncclDataType_t datatype, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return submit_call(__func__, comm,
                     {Kind::kRecv, nullptr, recv, count, number_in(datatype), 0, peer, stream});
}
RF_NCCL_PROFILING_NAME(ncclRecv);
