#include "sharded/partition.hpp"

#include "base/error.hpp"
#include "base/sizes.hpp"

namespace rf::sharded {

Partition::Partition(rf_sharding sharding, std::span<const int64_t> shard_rows)
    : sharding_(sharding), starts_{0} {
  for (const int64_t count : shard_rows) {
    if (count > kMostRows - rows()) throw_invalid("the shards have 2^60 rows or more together");
    starts_.push_back(rows() + count);
  }
  if (sharding != RF_SHARD_CYCLIC) return;
  const auto due = [&](int rank) { return ceil_div(rows() - rank, ranks()); };
  std::vector<int> culprits;
  for (int rank = 0; rank < ranks(); ++rank) {
    if (rows_of(rank) != due(rank)) culprits.push_back(rank);
  }
  if (culprits.empty()) return;
  const int first = culprits.front();
  throw Error(RF_ERROR_INVALID_ARGUMENT,
              fmt::format("rank {}: local_rows is {}, but a cyclic table of {} rows gives it {}",
                          first, rows_of(first), rows(), due(first)),
              culprits);
}

}  // namespace rf::sharded
