#include "call.hpp"

#include <cstdint>
#include <cstring>
#include <span>

#include "driver.hpp"

namespace rf::nccl {
namespace {

// In the order of ncclDataType_t and of ncclRedOp_t.
constexpr std::array<rf_dtype, ncclNumTypes> kDtypes = {RF_I8,  RF_U8,   RF_I32,      RF_U32,
                                                        RF_I64, RF_U64,  RF_F16,      RF_F32,
                                                        RF_F64, RF_BF16, RF_F8E4M3FN, RF_F8E5M2};
constexpr std::array<rf_op, ncclNumOps> kOps = {RF_SUM, RF_PROD, RF_MAXNUM, RF_MINNUM, RF_AVG};

// No element is larger, and no communicator.
constexpr size_t kMostElements = PTRDIFF_MAX / 8 / 1024;

struct Buffer {
  const char* name;
  const void* data;
};

// From the buffers that this rank uses, since the other may be NULL or stale. That only settles
// what pinned memory leaves open, so that ranks that pass the same kinds agree with their root.
void choose_memory(Call& call, std::span<const Buffer> buffers, const void* unused) {
  const char* ordinary = nullptr;
  const char* on_device = nullptr;
  for (const Buffer& buffer : buffers) {
    if (buffer.data == nullptr) {
      throw_invalid(std::string(buffer.name) + " is NULL, but count is not 0");
    }
    const driver::Location location = driver::locate(buffer.data);
    if (location.kind == driver::Location::kOrdinary) ordinary = buffer.name;
    if (location.needs_device()) on_device = buffer.name;
    if (location.kind == driver::Location::kDevice) call.device = location.device;
  }
  if (ordinary != nullptr && on_device != nullptr) {
    throw_invalid(std::string(on_device) + " is CUDA memory, but " + ordinary +
                  " is ordinary host memory");
  }
  if (ordinary != nullptr) return;
  if (on_device == nullptr && unused != nullptr &&
      driver::locate(unused).kind == driver::Location::kOrdinary)
    return;
  // Pinned memory may meet a peer's device memory, and streams write it. But the host can serve it.
  const rf_status status = rf_memory_check(RF_MEMORY_CUDA);
  if (on_device != nullptr) check(status);
  if (status == RF_OK) call.memory = RF_MEMORY_CUDA;
}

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
  // Then only some ranks may have buffers, so all stay on the host.
  if (count == 0) return;

  const bool only_root_sends = kind == Kind::kBroadcast || kind == Kind::kScatter;
  const bool only_root_receives = kind == Kind::kReduce || kind == Kind::kGather;
  const bool is_root = peer == rf_comm_rank(use.comm());
  const bool sends = kind != Kind::kRecv && (is_root || !only_root_sends);
  const bool receives = kind != Kind::kSend && (is_root || !only_root_receives);
  const std::array<Buffer, 2> buffers = {{{"sendbuff", send}, {"recvbuff", recv}}};
  device = use.owner().device();
  const void* const unused = sends ? recv : send;
  choose_memory(*this, std::span(buffers).subspan(sends ? 0 : 1, sends && receives ? 2 : 1),
                sends && receives ? nullptr : unused);
}

void Call::read_scalar() {
  if (premul.late_scalar == nullptr || count == 0) return;
  const size_t bytes = rf_dtype_size(dtype);
  if (memory == RF_MEMORY_CUDA || driver::locate(premul.late_scalar).needs_device()) {
    const driver::Visit visit(device);
    driver::read_after(stream, premul.value.data(), premul.late_scalar, bytes);
  } else {
    std::memcpy(premul.value.data(), premul.late_scalar, bytes);
  }
}

rf_status Call::start(rf_comm* comm) const {
  rf_call_options storage;
  const rf_call_options* options = nullptr;
  if (reduction == RF_PREMUL_SUM || memory == RF_MEMORY_CUDA) {
    storage = {};
    storage.struct_size = sizeof storage;
    if (reduction == RF_PREMUL_SUM) storage.scale = premul.value.data();
    options = &storage;
  }
  // A default stream is that of the current device, which may be another rank's.
  std::optional<driver::Visit> visit;
  if (memory == RF_MEMORY_CUDA) {
    storage.memory = memory;
    storage.stream = stream;
    visit.emplace(device);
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
