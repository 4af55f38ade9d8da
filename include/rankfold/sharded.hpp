// A table whose rows are split across ranks. Include rankfold.hpp, not this.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <cstdint>
#include <memory>
#include <rankfold/communicator.hpp>
#include <rankfold/indexed.hpp>

namespace rankfold {

enum class Sharding : rf_sharding {
  kBlocks = RF_SHARD_BLOCKS,
  kCyclic = RF_SHARD_CYCLIC,
};

// Set fields by name: later versions add more at the end.
struct ShardedTableOptions {
  Sharding sharding = Sharding::kBlocks;
};

// It holds no rows: each call takes this rank's shard. Calls that fail throw Error.
class ShardedTable {
 public:
  struct Location {
    int rank;
    int64_t local_row;

    bool operator==(const Location&) const = default;
  };

  // Empty, as after a move: every call on it is refused.
  ShardedTable() noexcept = default;

  // A collective. The communicator may be moved, but must outlive the table.
  ShardedTable(Communicator& comm, int64_t local_rows, const ShardedTableOptions& options = {}) {
    const rf_sharded_table_options c_options{sizeof(c_options),
                                             static_cast<rf_sharding>(options.sharding), 0};
    rf_sharded_table* table = nullptr;
    detail::call_c(rf_sharded_table_create, comm.get(), local_rows, &c_options, &table);
    table_.reset(table);
  }

  [[nodiscard]] rf_sharded_table* get() const noexcept { return table_.get(); }
  explicit operator bool() const noexcept { return table_ != nullptr; }

  // Of all shards together.
  [[nodiscard]] int64_t rows() const noexcept { return rf_sharded_table_rows(get()); }

  [[nodiscard]] Location locate(int64_t row) const {
    Location location{};
    detail::call_c(rf_sharded_table_locate, get(), row, &location.rank, &location.local_row);
    return location;
  }

  void gather(const ConstTensor& shard, const ConstTensor& indices, const Tensor& out,
              const TensorOptions& options = {}) {
    detail::call_c(rf_sharded_gather, get(), shard, indices, out, options);
  }

  void scatter_rows(const Tensor& shard, const ConstTensor& indices, const ConstTensor& src,
                    Reduction reduction, const TensorOptions& options = {}) {
    detail::call_c(rf_sharded_scatter, get(), shard, indices, src, reduction, options);
  }

 private:
  struct Deleter {
    void operator()(rf_sharded_table* table) const noexcept { rf_sharded_table_destroy(table); }
  };

  std::unique_ptr<rf_sharded_table, Deleter> table_;
};

}  // namespace rankfold
