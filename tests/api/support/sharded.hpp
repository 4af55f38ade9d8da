// What the tests of sharded tables share.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "api/support/expect.hpp"
#include "api/support/ranks.hpp"

namespace rf::test {

using Sizes = std::vector<int64_t>;

struct TableDeleter {
  void operator()(rf_sharded_table* table) const { rf_sharded_table_destroy(table); }
};
using Table = std::unique_ptr<rf_sharded_table, TableDeleter>;

inline Table make_table(rf_comm* comm, int64_t local_rows, rf_sharding sharding = RF_SHARD_BLOCKS) {
  const rf_sharded_table_options options{sizeof options, sharding, 0};
  rf_sharded_table* table = nullptr;
  expect_ok(rf_sharded_table_create(comm, local_rows, &options, &table));
  return Table(table);
}

inline int64_t count_of(const Sizes& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

// A tensor as an argument of one call.
class Argument {
 public:
  Argument(const void* data, rf_dtype dtype, Sizes shape, Sizes strides = {})
      : shape_(std::move(shape)),
        strides_(std::move(strides)),
        tensor_{const_cast<void*>(data), dtype, static_cast<int32_t>(shape_.size()), shape_.data(),
                strides_.empty() ? nullptr : strides_.data()} {}
  explicit Argument(const Sizes& indices)
      : Argument(indices.data(), RF_I64, {std::ssize(indices)}) {}
  Argument(const Argument&) = delete;
  Argument& operator=(const Argument&) = delete;

  operator const rf_tensor*() const { return &tensor_; }

 private:
  Sizes shape_;
  Sizes strides_;
  rf_tensor tensor_;
};

// Bytes in ordinary memory, or from rf_mem_alloc.
class Memory {
 public:
  Memory(size_t bytes, bool is_shared) : ordinary_(is_shared ? 0 : bytes) {
    void* shared = nullptr;
    if (is_shared) expect_ok(rf_mem_alloc(bytes, nullptr, &shared));
    shared_.reset(shared);
    bytes_ = {is_shared ? static_cast<uint8_t*>(shared) : ordinary_.data(), bytes};
  }

  [[nodiscard]] std::span<uint8_t> bytes() const { return bytes_; }

 private:
  std::vector<uint8_t> ordinary_;
  std::unique_ptr<void, decltype(&rf_mem_free)> shared_{nullptr, rf_mem_free};
  std::span<uint8_t> bytes_;
};

}  // namespace rf::test
