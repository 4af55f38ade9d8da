// Checks one rank's arguments of a gather or a scatter.
#pragma once

#include "kernels/indexed/indices.hpp"
#include "sharded/mover.hpp"
#include "sharded/terms.hpp"

namespace rf::sharded {

// As the caller gave them.
struct Arguments {
  Action action;
  const rf_tensor* shard;
  const rf_tensor* indices;
  const rf_tensor* batch;  // out or src: a row for each index.
  rf_reduction reduction;
  const rf_tensor_options* options;
};

// What a rank knows of its table.
struct Setting {
  uint64_t table;
  int64_t rows;
  int64_t local_rows;
  ops::Machine machine;  // Its share. A call or RANKFOLD_THREADS may override the threads.
};

struct Request {
  View shard;
  View indices;
  View batch;
  kernels::IndexRule rule{};
  Terms terms;
  Mover mover;

  [[nodiscard]] int64_t count() const { return indices.layout.count; }
};

// Checks all but the values of the indices.
[[nodiscard]] Request read_request(const Arguments& arguments, const Setting& setting);

}  // namespace rf::sharded
