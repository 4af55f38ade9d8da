#include "comm/arguments.hpp"

#include "base/error.hpp"

namespace rf::comm {
namespace {

void check_op(rf_op op, const DtypeInfo& dtype) {
  const OpInfo* info = find_op(op);
  if (info == nullptr) throw_invalid("op is {}, which is no rf_op", op);
  if (!has_op(dtype.type_class, op)) {
    throw_invalid("op {} is not defined for dtype {}", info->name, dtype.name);
  }
}

bool overlap(const void* first, size_t first_bytes, const void* second, size_t second_bytes) {
  const auto one = reinterpret_cast<uintptr_t>(first);
  const auto other = reinterpret_cast<uintptr_t>(second);
  return std::max(one, other) < std::min(one + first_bytes, other + second_bytes);
}

bool check_in_place(const CollectiveCall& call, size_t own_offset) {
  const auto send = reinterpret_cast<uintptr_t>(call.send);
  const auto recv = reinterpret_cast<uintptr_t>(call.recv);
  const CollectiveInfo& info = info_of(call.collective);
  const bool scatters = info.has(CollectiveInfo::kSendsBlocks);
  const char* rule = "they must be equal";
  if (scatters == info.has(CollectiveInfo::kReceivesBlocks)) {
    if (send == recv) return call.collective != Collective::kBroadcast;
  } else if (!scatters) {
    if (send == recv + own_offset) return false;
    rule = "send must be this rank's block of recv";
  } else {
    // No other rank reads this rank's own block.
    if (recv == send + own_offset) return false;
    const bool reduces = info.has(CollectiveInfo::kReduces);
    if (reduces && send == recv) return true;
    rule = reduces ? "recv must be send or this rank's block of it"
                   : "recv must be this rank's block of send";
  }
  throw_invalid("send and recv overlap; in place, {}", rule);
}

kernels::Scale read_scale(const rf_call_options& options, rf_dtype dtype, rf_op op) {
  if (op != RF_PREMUL_SUM) {
    if (options.scale != nullptr || options.scale_dtype != 0) {
      throw_invalid("options.scale and options.scale_dtype are only for op premul_sum");
    }
    return {};
  }
  if (options.scale == nullptr) throw_invalid("op premul_sum needs options.scale");
  const DtypeInfo& data = *find_dtype(dtype);
  const DtypeInfo& scale =
      options.scale_dtype == 0 ? data : check_dtype(options.scale_dtype, "options.scale_dtype");
  if (!is_integer(scale.type_class) &&
      (scale.type_class != TypeClass::kFloat || data.type_class != TypeClass::kFloat)) {
    throw_invalid("options.scale_dtype is {}, which cannot scale {} data", scale.name, data.name);
  }
  return kernels::make_scale(dtype, options.scale, scale.dtype);
}

kernels::UserOp read_user_op(const rf_call_options& options, rf_op op) {
  if (op == RF_USER) {
    if (options.user_function == nullptr) throw_invalid("op user needs options.user_function");
  } else if (options.user_function != nullptr || options.user_context != nullptr ||
             options.user_element_size != 0) {
    throw_invalid("options.user_function, user_context and user_element_size are only for op user");
  }
  return {options.user_function, options.user_context};
}

}  // namespace

const DtypeInfo& check_dtype(rf_dtype dtype, const char* name) {
  const DtypeInfo* info = find_dtype(dtype);
  if (info == nullptr) throw_invalid("{} is {}, which is no rf_dtype", name, dtype);
  return *info;
}

void check_rank(int value, const char* name, int size) {
  if (value < 0 || value >= size) {
    throw_invalid("{} is {}; the communicator has ranks 0 to {}", name, value, size - 1);
  }
}

size_t check_count(size_t count, const char* name, size_t element_bytes, size_t blocks) {
  size_t total = 0;
  if (__builtin_mul_overflow(count, element_bytes * blocks, &total) || total > kMaxBufferBytes) {
    throw_invalid("{} is {}, for which the size of the buffer overflows", name, count);
  }
  return count * element_bytes;
}

void check_pointer(const void* buffer, const char* name, size_t bytes) {
  if (buffer == nullptr && bytes != 0) throw_invalid("{} is NULL, but count is not 0", name);
}

size_t check_kind(const CollectiveCall& call, size_t user_element_size, int size) {
  const Collective collective = call.collective;
  if (collective == Collective::kBarrier || collective == Collective::kAllToAllW) return 1;
  const DtypeInfo& dtype = check_dtype(call.dtype, "dtype");
  if (is_reduction(collective)) check_op(call.op, dtype);
  if (has_root(collective)) check_rank(call.root, "root", size);
  if (call.op != RF_USER || user_element_size == 0 || user_element_size == dtype.size) {
    return dtype.size;
  }
  if (call.dtype != RF_BYTE) {
    throw_invalid("options.user_element_size is {}, which needs dtype byte and not {}",
                  user_element_size, dtype.name);
  }
  if (user_element_size > RF_MAX_USER_ELEMENT_SIZE) {
    throw_invalid("options.user_element_size is {}; the most is {}", user_element_size,
                  RF_MAX_USER_ELEMENT_SIZE);
  }
  return user_element_size;
}

BufferSizes check_sizes(const CollectiveCall& call, size_t element_bytes, int rank, int size) {
  const CollectiveInfo& info = info_of(call.collective);
  const bool scatters = info.has(CollectiveInfo::kSendsBlocks);
  const bool gathers = info.has(CollectiveInfo::kReceivesBlocks);
  const auto ranks = static_cast<size_t>(size);
  const size_t bytes = scatters || gathers
                           ? check_count(call.count, "count_per_rank", element_bytes, ranks)
                           : check_count(call.count, "count", element_bytes);
  BufferSizes sizes{scatters ? bytes * ranks : bytes, gathers ? bytes * ranks : bytes};
  if (info.has(CollectiveInfo::kHasRoot) && rank != call.root) {
    (scatters || call.collective == Collective::kBroadcast ? sizes.send : sizes.recv) = 0;
  }
  if (call.collective == Collective::kExclusiveScan && rank == 0) sizes.recv = 0;
  return sizes;
}

bool check_buffers(const CollectiveCall& call, BufferSizes sizes, size_t own_offset) {
  check_pointer(call.send, "send", sizes.send);
  check_pointer(call.recv, "recv", sizes.recv);
  return overlap(call.send, sizes.send, call.recv, sizes.recv) && check_in_place(call, own_offset);
}

OpArguments read_op_arguments(const rf_call_options& options, rf_dtype dtype, rf_op op) {
  return {read_scale(options, dtype, op), read_user_op(options, op)};
}

std::span<engine::Transfer> check_transfers(const TransferCall& call,
                                            const rf_call_options& options, int size,
                                            Transfers& transfers) {
  const DtypeInfo& dtype = check_dtype(call.dtype, "dtype");
  if (call.options != nullptr) (void)read_op_arguments(options, call.dtype, 0);
  if (options.tag < 0) throw_invalid("options.tag is {}; it must be 0 or more", options.tag);
  size_t count = 0;
  const bool has_both = call.send.peer_name != nullptr && call.recv.peer_name != nullptr;
  for (const TransferCall::Half* half : {&call.send, &call.recv}) {
    if (half->peer_name == nullptr || (has_both && half->peer == RF_NO_RANK)) continue;
    const bool sending = half == &call.send;
    const size_t bytes = check_count(half->count, half->count_name, dtype.size);
    check_rank(half->peer, half->peer_name, size);
    check_pointer(half->buffer, sending ? "send" : "recv", bytes);
    engine::Transfer& transfer = transfers[count++];
    transfer.sending = sending;
    transfer.peer = half->peer;
    transfer.tag = options.tag;
    transfer.dtype = call.dtype;
    transfer.count = half->count;
    transfer.data = static_cast<std::byte*>(const_cast<void*>(half->buffer));
    transfer.bytes = bytes;
  }
  if (count == 2 &&
      overlap(transfers[0].data, transfers[0].bytes, transfers[1].data, transfers[1].bytes)) {
    throw_invalid("send and recv overlap");
  }
  return {transfers.data(), count};
}

}  // namespace rf::comm
