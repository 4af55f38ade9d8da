#include "ops/call.hpp"

#include "base/error.hpp"

namespace rf::ops {

const char* operand_name(Op op, Operand operand) {
  static constexpr std::array kNames = {"x", "indices", "updates", "out", "argmax"};
  if (op == Op::kScatterRows || op == Op::kScatterFlat) {
    if (operand == kOut) return "table";
    if (operand == kUpdates) return "src";
  }
  return kNames[operand];
}

void require_dtype(const Call& call, Operand operand, rf_dtype dtype) {
  if (call[operand].dtype == dtype) return;
  throw_invalid("{}.dtype is {}; it must be {}", operand_name(call.op, operand),
                find_dtype(call[operand].dtype)->name, find_dtype(dtype)->name);
}

void require_shape(const Call& call, Operand operand, const Shape& shape) {
  if (call[operand].shape == shape) return;
  throw_invalid("{}.shape is {}; it must be {}", operand_name(call.op, operand),
                describe(call[operand].shape), describe(shape));
}

}  // namespace rf::ops
