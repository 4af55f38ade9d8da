// The C ABI of sharded tables.
#include "capi/boundary.hpp"
#include "capi/comm_handle.hpp"
#include "sharded/table.hpp"

struct rf_sharded_table final : rf::sharded::Table {
  using Table::Table;
};

using rf::capi::require;
using rf::capi::to_status;
using rf::sharded::Action;

rf_status rf_sharded_table_create(rf_comm* comm, int64_t local_rows,
                                  const rf_sharded_table_options* options,
                                  rf_sharded_table** out_table) {
  if (out_table != nullptr) *out_table = nullptr;
  return to_status(__func__, [&] {
    require(comm, "comm").queue()->check_usable();
    std::unique_ptr<rf_sharded_table> table;
    try {
      table = std::make_unique<rf_sharded_table>(*comm);
    } catch (const std::bad_alloc& cause) {
      throw rf::Error(comm->queue()->fail(cause));  // The other ranks are waiting.
    }
    table->create(local_rows, options, out_table != nullptr);
    *out_table = table.release();
  });
}

int64_t rf_sharded_table_rows(const rf_sharded_table* table) {
  return table == nullptr ? -1 : table->rows();
}

rf_status rf_sharded_table_locate(const rf_sharded_table* table, int64_t row, int* out_rank,
                                  int64_t* out_local_row) {
  return to_status(__func__, [&] {
    int& rank = require(out_rank, "out_rank");
    int64_t& local_row = require(out_local_row, "out_local_row");
    const rf::sharded::Home home = require(table, "table").locate(row);
    rank = home.rank;
    local_row = home.row;
  });
}

rf_status rf_sharded_gather(rf_sharded_table* table, const rf_tensor* shard,
                            const rf_tensor* indices, const rf_tensor* out,
                            const rf_tensor_options* options) {
  return to_status(__func__, [&] {
    require(table, "table").run({Action::kGather, shard, indices, out, RF_REDUCE_NONE, options});
  });
}

rf_status rf_sharded_scatter(rf_sharded_table* table, const rf_tensor* shard,
                             const rf_tensor* indices, const rf_tensor* src, rf_reduction reduction,
                             const rf_tensor_options* options) {
  return to_status(__func__, [&] {
    require(table, "table").run({Action::kScatter, shard, indices, src, reduction, options});
  });
}

void rf_sharded_table_destroy(rf_sharded_table* table) { delete table; }
