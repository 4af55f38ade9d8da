// Threads that share a line each read all its indices, and own one range of its positions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ops/scatter/position_reader.hpp"
#include "ops/scatter/walk.hpp"

namespace rf::ops::scatter {

inline constexpr int kMostOwners = 64;
// Beyond this, reading all the indices takes longer than updating a share of single cells.
inline constexpr int kMostCellOwners = 4;

// How many threads share each line, so that all have work.
[[nodiscard]] int owners_for(int threads, int64_t lines);

class Owners {
 public:
  enum class Updates : uint8_t { kCells, kRows };

  // Ranges of equal size.
  Owners(int count, int64_t positions);

  // Moves the borders if a sample of the indices shows that the work is uneven, or that two owners
  // would fight over a cache line. One gets every position if it would have nearly all the work,
  // or if updates of single cells mostly hit the cache.
  // Positions are 32-bit, and their cells lie stride_bytes apart.
  void balance(const PositionReader& reader, const std::byte* indices, const Loop& step,
               int64_t stride_bytes, Updates updates);

  [[nodiscard]] Range range(int64_t owner) const { return {borders_[owner], borders_[owner + 1]}; }

 private:
  int count_;
  std::array<int64_t, kMostOwners + 1> borders_;
};

// The updates of a block that one owner applies.
struct Selection {
  std::array<int32_t, kLargestBlock> all;
  std::array<int32_t, kLargestBlock> positions;
  std::array<int32_t, kLargestBlock> picks;
  int64_t count;

  // From the first block.count() of all.
  void select(kernels::SelectRange* kernel, const Block& block, Range range) {
    count = kernel(all.data(), block.count(), range, positions.data(), picks.data());
  }
};

}  // namespace rf::ops::scatter
