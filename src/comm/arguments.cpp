#include "comm/arguments.hpp"

#include "base/options.hpp"
#include "base/settings.hpp"

namespace rf::comm {
namespace {

// No address space is larger.
constexpr size_t kMaxBufferBytes = (size_t{1} << 56) - 1;

const DtypeInfo& check_dtype(rf_dtype dtype, const char* name) {
  const DtypeInfo* info = find_dtype(dtype);
  if (info == nullptr) throw_invalid("{} is {}, which is no rf_dtype", name, dtype);
  return *info;
}

void check_op(rf_op op, const DtypeInfo& dtype) {
  const OpInfo* info = find_op(op);
  if (info == nullptr) throw_invalid("op is {}, which is no rf_op", op);
  if (!has_op(dtype.type_class, op)) {
    throw_invalid("op {} is not defined for dtype {}", info->name, dtype.name);
  }
}

void check_rank(int value, const char* name, int size) {
  if (value < 0 || value >= size) {
    throw_invalid("{} is {}; the communicator has ranks 0 to {}", name, value, size - 1);
  }
}

// The bytes of one of several equal blocks.
size_t check_count(size_t count, const char* name, const DtypeInfo& dtype, size_t blocks) {
  if (count > kMaxBufferBytes / (dtype.size * blocks)) {
    throw_invalid("{} is {}, for which the size of a buffer of {} overflows", name, count,
                  dtype.name);
  }
  return count * dtype.size;
}

void check_pointer(const void* buffer, const char* name, size_t bytes) {
  if (buffer == nullptr && bytes != 0) throw_invalid("{} is NULL, but count is not 0", name);
}

bool is_in_place(const CollectiveCall& call, BufferSizes sizes, uintptr_t send, uintptr_t recv,
                 size_t rank) {
  if (call.collective == Collective::kAllGather) return send == recv + rank * sizes.send;
  if (call.collective == Collective::kReduceScatter && recv == send + rank * sizes.recv) {
    return true;
  }
  return send == recv;
}

const char* in_place_rule(Collective collective) {
  if (collective == Collective::kAllGather) return "send must be this rank's block of recv";
  if (collective == Collective::kReduceScatter) {
    return "recv must be send or this rank's block of it";
  }
  return "they must be equal";
}

kernels::Scale read_scale(const rf_call_options& options, rf_dtype dtype, rf_op op) {
  if (op != RF_PREMUL_SUM) {
    if (options.scale != nullptr || options.scale_dtype != 0) {
      throw_invalid("options.scale and options.scale_dtype are only for op premul_sum");
    }
    return {};
  }
  if (options.scale == nullptr) throw_invalid("op premul_sum needs options.scale");
  const DtypeInfo& data = check_dtype(dtype, "dtype");
  const DtypeInfo& scale =
      options.scale_dtype == 0 ? data : check_dtype(options.scale_dtype, "options.scale_dtype");
  if (!is_integer(scale.type_class) &&
      (scale.type_class != TypeClass::kFloat || data.type_class != TypeClass::kFloat)) {
    throw_invalid("options.scale_dtype is {}, which cannot scale {} data", scale.name, data.name);
  }
  return kernels::make_scale(dtype, options.scale, scale.dtype);
}

}  // namespace

BufferSizes check_signature(const CollectiveCall& call, int rank, int size) {
  const Collective collective = call.collective;
  if (collective == Collective::kBarrier) return {0, 0};
  const DtypeInfo& dtype = check_dtype(call.dtype, "dtype");
  if (is_reduction(collective)) check_op(call.op, dtype);
  if (has_root(collective)) check_rank(call.root, "root", size);

  const bool scatters =
      collective == Collective::kReduceScatter || collective == Collective::kAllToAll;
  const bool gathers = collective == Collective::kAllGather || collective == Collective::kAllToAll;
  const auto ranks = static_cast<size_t>(size);
  const size_t bytes = scatters || gathers ? check_count(call.count, "count_per_rank", dtype, ranks)
                                           : check_count(call.count, "count", dtype, 1);
  BufferSizes sizes{scatters ? bytes * ranks : bytes, gathers ? bytes * ranks : bytes};
  if (collective == Collective::kBroadcast && rank != call.root) sizes.send = 0;
  if (collective == Collective::kReduce && rank != call.root) sizes.recv = 0;
  return sizes;
}

void check_buffers(const CollectiveCall& call, BufferSizes sizes, int rank) {
  check_pointer(call.send, "send", sizes.send);
  check_pointer(call.recv, "recv", sizes.recv);
  const auto send = reinterpret_cast<uintptr_t>(call.send);
  const auto recv = reinterpret_cast<uintptr_t>(call.recv);
  const bool overlap = std::max(send, recv) < std::min(send + sizes.send, recv + sizes.recv);
  if (overlap && !is_in_place(call, sizes, send, recv, static_cast<size_t>(rank))) {
    throw_invalid("send and recv overlap; in place, {}", in_place_rule(call.collective));
  }
}

size_t check_transfer(const TransferCall& call, int rank, int size) {
  const size_t bytes = check_count(call.count, "count", check_dtype(call.dtype, "dtype"), 1);
  check_rank(call.peer, "peer", size);
  if (call.peer == rank) throw_invalid("peer is {}, the calling rank itself", rank);
  check_pointer(call.buffer, call.sending ? "send" : "recv", bytes);
  return bytes;
}

CallSettings read_call_options(const rf_call_options* given, rf_dtype dtype, rf_op op,
                               Duration default_timeout) {
  const rf_call_options options = read_options(given);
  return {parse_timeout(options.timeout_seconds, default_timeout), read_scale(options, dtype, op)};
}

}  // namespace rf::comm
