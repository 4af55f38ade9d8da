// Checks the arrays of an uneven collective or a permute, and turns them into blocks.
#pragma once

#include <vector>

#include "algorithms/algorithm.hpp"
#include "comm/arguments.hpp"

namespace rf::comm {

// What a plan needs to know of a call's buffers.
struct Shape {
  // Its parts of the signature.
  uint64_t count = 0;
  uint64_t checksum = 0;
  size_t problem_bytes = 0;  // See Problem::bytes.
  BufferSizes sizes{};       // Up to the end of the last block.
  size_t moved_bytes = 0;    // Of the blocks of both buffers.
  algorithms::Blocks blocks{};
  bool overwrites_input = false;
};

// A copy of a shape, for telling whether a later one needs the same plan.
class KeptShape {
 public:
  void keep(const Shape& shape);
  [[nodiscard]] bool equals(const Shape& shape) const;

 private:
  Shape shape_;  // But for its spans.
  std::vector<algorithms::Block> sent_;
  std::vector<algorithms::Block> received_;
};

// Allocates only the first few times.
class BlockReader {
 public:
  BlockReader(int rank, int size) : rank_(rank), size_(size) {}

  // The call has details, and its kind has been checked. The blocks last until the next call.
  [[nodiscard]] Shape read(const CollectiveCall& call, size_t element_bytes);

 private:
  using Blocks = std::vector<algorithms::Block>;

  [[nodiscard]] Shape read_permute(const CollectiveCall& call, size_t element_bytes) const;
  [[nodiscard]] Shape read_reduce_scatter(const CollectiveCall& call, size_t element_bytes);
  [[nodiscard]] Shape read_copies(const CollectiveCall& call, size_t element_bytes);
  void read_side(const CollectiveCall& call, bool sending, size_t element_bytes);
  void check_own_block() const;
  // Says whether a block for another rank is also received into.
  [[nodiscard]] bool check_overlaps(const CollectiveCall& call);
  // The rank that a block belongs to.
  [[nodiscard]] int owner(const Blocks& blocks, size_t index) const {
    return blocks.size() == 1 ? rank_ : static_cast<int>(index);
  }

  int rank_;
  int size_;
  Blocks sent_;
  Blocks received_;
  std::vector<uint32_t> by_offset_;  // The received blocks that are not empty.
};

}  // namespace rf::comm
