// Which rank has which row of a table.
#pragma once

#include <rankfold/rankfold.h>

#include <cstdint>
#include <span>
#include <vector>

namespace rf::sharded {

// As for the sizes of a tensor.
inline constexpr int64_t kMostRows = (int64_t{1} << 60) - 1;

struct Home {
  int rank;
  int64_t row;  // In that rank's shard.
};

class Partition {
 public:
  Partition() = default;
  // Each shard has 0 to kMostRows rows. Throws if together they make no such table.
  Partition(rf_sharding sharding, std::span<const int64_t> shard_rows);

  [[nodiscard]] int ranks() const { return static_cast<int>(starts_.size()) - 1; }
  [[nodiscard]] int64_t rows() const { return starts_.back(); }
  [[nodiscard]] int64_t rows_of(int rank) const { return starts_[rank + 1] - starts_[rank]; }

  // Calls visit(locate), where locate gives the Home of a row of the table. A loop in visit is thus
  // compiled for one sharding.
  template <typename Visit>
  auto with_locator(const Visit& visit) const {
    const auto count = static_cast<uint64_t>(ranks());
    if (sharding_ == RF_SHARD_CYCLIC) {
      return visit([count](uint64_t row) {
        return Home{static_cast<int>(row % count), static_cast<int64_t>(row / count)};
      });
    }
    return visit([count, starts = starts_.data()](int64_t row) {
      // The last shard that starts at or before the row. Rows come at random, so without a branch.
      uint64_t first = 0;
      for (uint64_t left = count; left > 1; left -= left / 2) {
        first += (left / 2) & -static_cast<uint64_t>(starts[first + (left / 2)] <= row);
      }
      return Home{static_cast<int>(first), row - starts[first]};
    });
  }

 private:
  rf_sharding sharding_ = RF_SHARD_BLOCKS;
  std::vector<int64_t> starts_;  // The rows of all lower ranks, and last the total.
};

}  // namespace rf::sharded
