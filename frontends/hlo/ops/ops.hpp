// The ops that can run. Each file of this folder lists its own.
#pragma once

#include <span>

#include "graph/site.hpp"

namespace rf::hlo {

// That of a custom call is "@" and its target.
struct NamedOp {
  std::string_view name;
  BuildOp build;
};
using OpList = std::span<const NamedOp>;

[[nodiscard]] OpList check_ops();
[[nodiscard]] OpList control_ops();
[[nodiscard]] OpList dot_ops();
[[nodiscard]] OpList elementwise_ops();
[[nodiscard]] OpList gather_ops();
[[nodiscard]] OpList reduce_ops();
[[nodiscard]] OpList scatter_ops();
[[nodiscard]] OpList shape_ops();
[[nodiscard]] OpList shard_ops();
[[nodiscard]] OpList slice_ops();
[[nodiscard]] OpList sort_ops();
[[nodiscard]] OpList window_ops();

// For all that find_operation knows, and all that find_pattern does.
void build_operation(Site& site);
void build_collective(Site& site);

[[nodiscard]] BuildOp find_op(const Op& op);
[[nodiscard]] bool knows_op(std::string_view name);

}  // namespace rf::hlo
