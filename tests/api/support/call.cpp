#include "api/support/call.hpp"

#include <algorithm>
#include <bit>

namespace rf::test {
namespace {

size_t longer_buffer_blocks(const Call& call, int size) {
  return std::max({call.send_blocks(0, size), call.recv_blocks(0, size), size_t{1}});
}

std::string name_or_number(const char* name, int32_t number) {
  return name != nullptr ? name : std::to_string(number);
}

}  // namespace

size_t Call::send_blocks(int rank, int size) const {
  if (function == kReduceScatter || function == kAllToAll) return size;
  if (function == kBroadcast) return rank == root ? 1 : 0;
  return function == kBarrier || function == kRecv ? 0 : 1;
}

size_t Call::recv_blocks(int rank, int size) const {
  if (function == kAllGather || function == kAllToAll) return size;
  if (function == kReduce) return rank == root ? 1 : 0;
  return function == kBarrier || function == kSend ? 0 : 1;
}

Call send_to(int peer, size_t count, rf_dtype dtype) { return {kSend, count, dtype, RF_SUM, peer}; }

Call recv_from(int peer, size_t count, rf_dtype dtype) {
  return {kRecv, count, dtype, RF_SUM, peer};
}

Call call_of_size(Function function, size_t bytes, int size) {
  Call call{function};
  call.count = bytes / sizeof(float) / longer_buffer_blocks(call, size);
  return call;
}

Call random_call(uint64_t seed, int size, size_t max_bytes) {
  Random random(seed);
  Call call{static_cast<Function>(random.below(kBarrier + 1))};
  call.root = static_cast<int>(random.below(size));
  call.dtype = RF_I8 + static_cast<int>(random.below(call.reduces() ? RF_COMPLEX128 : RF_BYTE));
  if (call.reduces()) {
    const std::vector<rf_op> ops = ops_of(call.dtype);
    call.op = ops[random.below(ops.size())];
  }
  const size_t max_count = max_bytes / rf_dtype_size(call.dtype) / longer_buffer_blocks(call, size);
  const size_t bound = size_t{1} << random.below(std::bit_width(max_count | 1U));
  // Pieces and thresholds tend to be powers of two, so half of the counts are next to one.
  call.count = random.below(2) == 0 ? bound - 1 + random.below(3) : random.below(bound + 1);
  return call;
}

std::string describe(const Call& call) {
  static constexpr std::array kNames = {"all_reduce", "reduce",     "reduce_scatter",
                                        "all_gather", "all_to_all", "broadcast",
                                        "barrier",    "send",       "recv"};
  std::string text = kNames.at(call.function);
  if (call.function == kBarrier) return text;
  text += "(count=" + std::to_string(call.count);
  text += ", " + name_or_number(rf_dtype_name(call.dtype), call.dtype);
  if (call.reduces()) text += ", " + name_or_number(rf_op_name(call.op), call.op);
  if (call.has_root()) text += ", root=" + std::to_string(call.root);
  if (call.function >= kSend) text += ", peer=" + std::to_string(call.root);
  return text + ")";
}

rf_status invoke(rf_comm* comm, const Call& call, const void* send, void* recv,
                 const rf_call_options* options) {
  const auto& [function, count, dtype, op, root] = call;
  switch (function) {
    case kAllReduce:
      return rf_all_reduce(comm, send, recv, count, dtype, op, options);
    case kReduce:
      return rf_reduce(comm, send, recv, count, dtype, op, root, options);
    case kReduceScatter:
      return rf_reduce_scatter(comm, send, recv, count, dtype, op, options);
    case kAllGather:
      return rf_all_gather(comm, send, recv, count, dtype, options);
    case kAllToAll:
      return rf_all_to_all(comm, send, recv, count, dtype, options);
    case kBroadcast:
      return rf_broadcast(comm, send, recv, count, dtype, root, options);
    case kSend:
      return rf_send(comm, send, count, dtype, root, options);
    case kRecv:
      return rf_recv(comm, recv, count, dtype, root, options);
    case kBarrier:
      break;
  }
  return rf_barrier(comm, options);
}

bool is_float(rf_dtype dtype) { return dtype >= RF_F16 && dtype <= RF_F8E5M2; }

bool has_op(rf_dtype dtype, rf_op op) {
  if (dtype == RF_BYTE) return false;
  if (dtype == RF_BOOL) return op != RF_AVG && op != RF_PREMUL_SUM;
  if (dtype >= RF_COMPLEX64) return op == RF_SUM || op == RF_PROD || op == RF_AVG;
  return !is_float(dtype) || op < RF_BAND;
}

std::vector<rf_op> ops_of(rf_dtype dtype) {
  std::vector<rf_op> ops;
  for (rf_op op = RF_SUM; op <= RF_LXOR; ++op) {
    if (has_op(dtype, op)) ops.push_back(op);
  }
  return ops;
}

}  // namespace rf::test
