#include "api/support/call.hpp"

#include <algorithm>
#include <bit>

namespace rf::test {
namespace {

bool is_one_of(Function function, std::initializer_list<Function> functions) {
  return std::ranges::count(functions, function) > 0;
}

size_t longer_buffer_blocks(const Call& call, int size) {
  return call.splits_send() || call.splits_recv() ? size : 1;
}

std::string name_or_number(const char* name, int32_t number) {
  return name != nullptr ? name : std::to_string(number);
}

}  // namespace

std::vector<Setting> varied_settings(size_t turn) {
  static_assert(kAlgorithms.size() == kProtocols.size());
  std::vector<Setting> settings(kAlgorithms.size());
  for (size_t index = 0; index < settings.size(); ++index) {
    settings[index] = {kAlgorithms.at(index), kProtocols.at((index + turn) % kProtocols.size())};
  }
  return settings;
}

bool Call::is_uneven() const { return std::ranges::count(kUnevenCollectives, function) > 0; }

bool Call::has_root() const {
  return is_one_of(function, {kReduce, kBroadcast, kGather, kGatherV, kScatter, kScatterV});
}

bool Call::splits_send() const {
  return is_one_of(function, {kReduceScatter, kReduceScatterV, kScatter, kScatterV, kAllToAll,
                              kAllToAllV, kAllToAllW});
}

bool Call::splits_recv() const {
  return is_one_of(function,
                   {kAllGather, kAllGatherV, kGather, kGatherV, kAllToAll, kAllToAllV, kAllToAllW});
}

size_t Call::send_blocks(int rank, int size) const {
  if (function == kBarrier || function == kRecv) return 0;
  if (function == kSendRecv && root == RF_NO_RANK) return 0;
  if (is_one_of(function, {kBroadcast, kScatter, kScatterV}) && rank != root) return 0;
  return splits_send() ? size : 1;
}

size_t Call::recv_blocks(int rank, int size) const {
  if (function == kBarrier || function == kSend) return 0;
  if (function == kSendRecv && source == RF_NO_RANK) return 0;
  if (function == kExclusiveScan && rank == 0) return 0;
  if (is_one_of(function, {kReduce, kGather, kGatherV}) && rank != root) return 0;
  return splits_recv() ? size : 1;
}

size_t Call::element_size() const {
  return user_element_size != 0 ? user_element_size : rf_dtype_size(dtype);
}

Call send_to(int peer, size_t count, rf_dtype dtype, int tag) {
  return {.function = kSend, .count = count, .dtype = dtype, .root = peer, .tag = tag};
}

Call recv_from(int peer, size_t count, rf_dtype dtype, int tag) {
  return {.function = kRecv, .count = count, .dtype = dtype, .root = peer, .tag = tag};
}

Call send_recv(int target, int source, size_t count, int tag) {
  return {.function = kSendRecv, .count = count, .root = target, .tag = tag, .source = source};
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
  call.dtype = RF_I8 + static_cast<int>(random.below(kLastDtype));
  if (call.reduces()) {
    const std::vector<rf_op> ops = ops_of(call.dtype);
    call.op = ops[random.below(ops.size())];
    if (call.dtype == RF_BYTE) call.user_element_size = random.below(40);
  }
  if (call.is_uneven() || call.function == kPermute) call.shape = random.below(1000);
  const size_t max_count = max_bytes / call.element_size() / longer_buffer_blocks(call, size);
  const size_t bound = size_t{1} << random.below(std::bit_width(max_count | 1U));
  // Pieces and thresholds tend to be powers of two, so half of the counts are next to one.
  call.count = random.below(2) == 0 ? bound - 1 + random.below(3) : random.below(bound + 1);
  return call;
}

const char* name_of(Function function) {
  static constexpr std::array kNames = {
      "all_reduce", "reduce",         "reduce_scatter", "reduce_scatter_v",
      "scan",       "exclusive_scan", "all_gather",     "all_gather_v",
      "all_to_all", "all_to_all_v",   "all_to_all_w",   "broadcast",
      "gather",     "gather_v",       "scatter",        "scatter_v",
      "permute",    "barrier",        "send",           "recv",
      "send_recv"};
  return kNames.at(function);
}

std::string describe(const Call& call) {
  std::string text = name_of(call.function);
  if (call.function == kBarrier) return text;
  const auto add = [&](bool applies, const std::string& name, auto value) {
    if (applies) text += ", " + name + "=" + std::to_string(value);
  };
  text += "(count=" + std::to_string(call.count);
  text += ", " + name_or_number(rf_dtype_name(call.dtype), call.dtype);
  if (call.reduces()) text += ", " + name_or_number(rf_op_name(call.op), call.op);
  add(call.user_element_size != 0, "element_size", call.user_element_size);
  add(call.has_root(), "root", call.root);
  add(call.is_message(), "peer", call.root);
  add(call.function == kSendRecv, "source", call.source);
  add(call.tag != 0, "tag", call.tag);
  add(call.shape != 0, "shape", call.shape);
  return text + ")";
}

bool is_float(rf_dtype dtype) { return dtype >= RF_F16 && dtype <= RF_F8E5M2; }

bool has_op(rf_dtype dtype, rf_op op) {
  if (op == RF_USER) return true;
  if (op >= RF_MINLOC || dtype >= RF_BYTE) return op >= RF_MINLOC && dtype > RF_BYTE;
  if (dtype == RF_BOOL) return op != RF_AVG && op != RF_PREMUL_SUM;
  if (dtype >= RF_COMPLEX64) return op == RF_SUM || op == RF_PROD || op == RF_AVG;
  return !is_float(dtype) || op < RF_BAND;
}

std::vector<rf_op> ops_of(rf_dtype dtype) {
  std::vector<rf_op> ops;
  for (rf_op op = RF_SUM; op <= RF_USER; ++op) {
    if (has_op(dtype, op)) ops.push_back(op);
  }
  return ops;
}

}  // namespace rf::test
