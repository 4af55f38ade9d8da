#include "sharded/terms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "ops/call.hpp"

namespace rf::sharded {

std::string describe(const Terms& terms) {
  if (terms.action == Action::kCreate) {
    return fmt::format("sharded_table_create({})",
                       terms.sharding == RF_SHARD_CYCLIC ? "cyclic" : "blocks");
  }
  const DtypeInfo* type = find_dtype(terms.dtype);
  const std::span shape(terms.row_shape.data(),
                        std::min<size_t>(terms.row_dims, terms.row_shape.size()));
  const std::string rows = fmt::format("table of call {}, rows of [{}] {}", terms.table,
                                       fmt::join(shape, ", "), type == nullptr ? "?" : type->name);
  if (terms.action == Action::kGather) return fmt::format("sharded_gather({})", rows);
  const bool is_known = terms.reduction < ops::kReductionNames.size();
  return fmt::format("sharded_scatter({}, {}{})", rows,
                     is_known ? ops::kReductionNames[terms.reduction] : "?",
                     terms.relaxed != 0 ? ", relaxed" : "");
}

}  // namespace rf::sharded
