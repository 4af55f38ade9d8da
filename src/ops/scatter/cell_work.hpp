// What the variants share that update cell by cell: block by block, indices become positions and
// cells take their updates, while the next block is prefetched.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/scatter/guarded_work.hpp"
#include "ops/scatter/owners.hpp"

namespace rf::ops::scatter {

// The bytes of cells that stay near a core while indices and values stream past.
[[nodiscard]] inline int64_t near_bytes(const Machine& machine) {
  return static_cast<int64_t>(machine.caches.second_level / 2);
}

// The cells of some lines, from one position on, in the table or in a copy.
struct Region {
  std::byte* cells;
  int64_t axis_stride;  // In bytes.
  Range range;
  bool far;
  // The cells that come next, to be prefetched meanwhile.
  kernels::Stream next{};
};

class CellWork : public GuardedWork {
 protected:
  // A variant that shares_lines may give a region only a part of the axis, one line at a time.
  CellWork(const ScatterProblem& problem, Planner& planner, Guarding guarding, bool shares_lines);

  // Applies the updates of whole, at each step of around, that fall in the region. Table offsets
  // and strides are in bytes from region.cells.
  [[nodiscard]] bool update(const Operands& operands, const Loops& around, const Block& whole,
                            const Region& region) const;

 private:
  [[nodiscard]] kernels::CellBlock cells_of(const Operands& operands, const Block& whole,
                                            const Block& block, const Region& region) const;
  // For a block of one line, whose positions are own.all: keeps those in the region, and looks at
  // their order.
  void refine(kernels::CellBlock& cells, Selection& own, const Block& block,
              const Region& region) const;
  void widen_values(kernels::CellBlock& cells, std::byte* wide) const;

  uint8_t offset_bits_;
  kernels::UpdateCells* update_ = nullptr;
  kernels::UpdateByIndices* by_indices_ = nullptr;
  kernels::SelectRange* select_ = nullptr;
  kernels::MoveTile* widen_ = nullptr;
};

}  // namespace rf::ops::scatter
