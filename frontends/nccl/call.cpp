#include "call.hpp"

#include <cstdint>

namespace rf::nccl {
namespace {

// In the order of ncclDataType_t and of ncclRedOp_t.
constexpr std::array<rf_dtype, ncclNumTypes> kDtypes = {RF_I8,  RF_U8,   RF_I32,      RF_U32,
                                                        RF_I64, RF_U64,  RF_F16,      RF_F32,
                                                        RF_F64, RF_BF16, RF_F8E4M3FN, RF_F8E5M2};
constexpr std::array<rf_op, ncclNumOps> kOps = {RF_SUM, RF_PROD, RF_MAXNUM, RF_MINNUM, RF_AVG};

// No element is larger, and no communicator.
constexpr size_t kMostElements = PTRDIFF_MAX / 8 / 1024;

}  // namespace

rf_dtype to_dtype(int datatype) {
  check_range("datatype", datatype, 0, ncclNumTypes - 1);
  return kDtypes[datatype];
}

// rankfold checks most of this too, but in a group only after other calls have been committed.
void Call::prepare(const Communicator::Use& use) {
  dtype = to_dtype(datatype);
  check_range(is_collective() ? "root" : "peer", peer, 0, rf_comm_size(use.comm()) - 1);
  if (count > kMostElements) {
    throw_invalid("count is " + std::to_string(count) + ", which no buffer holds");
  }
  if (op >= 0 && op < ncclNumOps) {
    reduction = kOps[op];
  } else {
    reduction = RF_PREMUL_SUM;
    premul = use.owner().find_op(op);
    if (premul.dtype != dtype) {
      throw_invalid(std::string("op was created for ") + rf_dtype_name(premul.dtype) +
                    ", but datatype is " + rf_dtype_name(dtype));
    }
  }
  if (count == 0) return;

  const auto check_buffer = [&](const void* buffer, const char* name) {
    if (buffer == nullptr) throw_invalid(std::string(name) + " is NULL, but count is not 0");
    use.owner().memory().require_host(buffer, name, stream);
  };
  const bool only_root_sends = kind == Kind::kBroadcast || kind == Kind::kScatter;
  const bool only_root_receives = kind == Kind::kReduce || kind == Kind::kGather;
  const bool is_root = peer == rf_comm_rank(use.comm());
  if (kind != Kind::kRecv && (is_root || !only_root_sends)) check_buffer(send, "sendbuff");
  if (kind != Kind::kSend && (is_root || !only_root_receives)) check_buffer(recv, "recvbuff");
}

rf_status Call::start(rf_comm* comm) const {
  // The one place that makes a call's options: a memory kind and the stream belong here.
  rf_call_options storage;
  const rf_call_options* options = nullptr;
  if (reduction == RF_PREMUL_SUM) {
    storage = {};
    storage.struct_size = sizeof storage;
    storage.scale = premul.late_scalar != nullptr ? premul.late_scalar : premul.value.data();
    options = &storage;
  }
  switch (kind) {
    case Kind::kAllReduce:
      return rf_all_reduce(comm, send, recv, count, dtype, reduction, options);
    case Kind::kReduce:
      return rf_reduce(comm, send, recv, count, dtype, reduction, peer, options);
    case Kind::kReduceScatter:
      return rf_reduce_scatter(comm, send, recv, count, dtype, reduction, options);
    case Kind::kBroadcast:
      return rf_broadcast(comm, send, recv, count, dtype, peer, options);
    case Kind::kAllGather:
      return rf_all_gather(comm, send, recv, count, dtype, options);
    case Kind::kAllToAll:
      return rf_all_to_all(comm, send, recv, count, dtype, options);
    case Kind::kGather:
      return rf_gather(comm, send, recv, count, dtype, peer, options);
    case Kind::kScatter:
      return rf_scatter(comm, send, recv, count, dtype, peer, options);
    case Kind::kSend:
      return rf_send(comm, send, count, dtype, peer, options);
    case Kind::kRecv:
      return rf_recv(comm, recv, count, dtype, peer, options);
  }
  return RF_ERROR_INTERNAL;
}

}  // namespace rf::nccl
