// Turns the indices of a block into positions, which count in steps of one stride.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/scatter/walk.hpp"

namespace rf::ops::scatter {

// The cell at position p is at origin + p * stride. In a table with gaps, the stride is 1 and the
// gaps have positions too.
struct Axis {
  explicit Axis(const ScatterProblem& problem);

  int64_t size;
  int64_t stride;
  int64_t origin = 0;
};

class PositionReader {
 public:
  // Positions are int32_t or int64_t, by offset_bits.
  PositionReader(const ScatterProblem& problem, uint8_t offset_bits, Planner& planner);

  // A reader of 32-bit positions that were kept in place of the indices, in width bytes each.
  [[nodiscard]] PositionReader of_kept(int64_t width) const;

  // The bytes of one index.
  [[nodiscard]] int64_t width() const { return width_; }

  // Returns whether no position is kOutside.
  [[nodiscard]] bool resolve(const std::byte* indices, const Block& block, void* positions) const;

  // Whether the call goes on after a position that is outside.
  [[nodiscard]] bool skips() const { return rule_.out_of_range != RF_INDEX_ERROR; }

  // Returns false if the call must fail.
  [[nodiscard]] bool read(const std::byte* indices, const Block& block, void* positions) const {
    return resolve(indices, block, positions) || skips();
  }

 private:
  [[nodiscard]] bool read_run(const std::byte* indices, int64_t stride, int64_t count,
                              void* positions) const;
  template <typename Position>
  [[nodiscard]] bool read_columns(const std::byte* indices, const Block& block,
                                  Position* positions) const;
  template <typename Position>
  void skip_gaps(Position* positions, int64_t count) const;

  kernels::IndexRule rule_;
  kernels::ResolveIndices* resolve_;  // Null for kept positions.
  int64_t width_;
  int64_t position_width_;
  InlineVector<AxisPart, RF_MAX_DIMS> parts_;
  int64_t origin_;
};

}  // namespace rf::ops::scatter
