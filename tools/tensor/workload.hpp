// The data of a request, and its call through the C ABI.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "tensor/request.hpp"

namespace rf::tensor_tool {

// Memory as NumPy allocates it: from malloc, and on huge pages if it is large.
class Buffer {
 public:
  Buffer() = default;
  Buffer(size_t bytes, size_t alignment);

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  std::unique_ptr<std::byte[]> block_;
  std::byte* data_ = nullptr;
};

class Workload {
 public:
  // The request must outlive it. Every index is in range, unless the axis is empty.
  explicit Workload(const Request& request);

  // One call, planning and checks included. A null variant leaves the choice to the planner.
  void run(const char* variant) const;

  // Rewrites a table that repeated calls would make unusual: products end as zero or infinity, and
  // a second min or max changes nothing.
  void refresh() const;

  // The least that any method must read plus write. Of an indexed table, this counts the cache
  // lines that the indices reach.
  [[nodiscard]] int64_t bytes_to_move() const;

 private:
  void write_values(ops::Operand operand) const;
  void write_indices() const;

  const Request& request_;
  std::array<Buffer, ops::kOperandCount> buffers_;
  std::array<rf_tensor, ops::kOperandCount> tensors_{};
};

}  // namespace rf::tensor_tool
