#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

BuildOp find_by_name(std::string_view name) {
  static const auto listed = [] {
    std::unordered_map<std::string_view, BuildOp> all;
    for (const OpList list :
         {check_ops(), control_ops(), dot_ops(), elementwise_ops(), gather_ops(), reduce_ops(),
          scatter_ops(), shape_ops(), shard_ops(), slice_ops(), sort_ops(), window_ops()}) {
      for (const auto& [op_name, build] : list) all.emplace(op_name, build);
    }
    return all;
  }();
  if (const auto found = listed.find(name); found != listed.end()) return found->second;
  if (find_operation(name) != nullptr) return build_operation;
  return find_pattern(name) ? build_collective : nullptr;
}

}  // namespace

BuildOp find_op(const Op& op) {
  if (op.name.starts_with('@')) return nullptr;
  if (op.name != "stablehlo.custom_call") return find_by_name(op.name);
  return find_by_name(fmt::format("@{}", op.call_target()));
}

bool knows_op(std::string_view name) {
  return name == "stablehlo.custom_call" || find_by_name(name) != nullptr;
}

}  // namespace rf::hlo
