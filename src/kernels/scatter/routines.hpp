// The kernels of the scatter family. Strides are in bytes, and updates are applied in order.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/indexed/kernel_list.hpp"

namespace rf::kernels {

// Memory that is wanted soon. The bytes at start + o * outer + i * inner are prefetched during
// update (o, i), so that waiting for memory overlaps with work.
struct Stream {
  const std::byte* start;
  int64_t outer;
  int64_t inner;
};

struct CellLoop {
  int64_t count = 1;
  int64_t table = 0;
  int64_t values = 0;
};

// What is known of a block's positions. All but kAny promise that none is kOutside.
enum class Spread : uint8_t {
  kAny,
  kFar,   // The cells are worth prefetching.
  kNear,  // They are in a near cache, or come in an order that the processor foresees.
  kRuns,  // Most equal the one before.
};

// For each step (o, i): the cell at position positions[o * inner.count + i] takes a value.
struct CellBlock {
  std::byte* table;
  int64_t axis_stride;
  const std::byte* values;
  const void* positions;  // By offset_bits. Those that are kOutside are passed over.
  Spread spread;
  CellLoop outer;
  CellLoop inner;
  std::array<Stream, 3> ahead;  // With picks, only the first two.
  // If set, the block is of one line, positions are 32-bit and inside, and update i takes the value
  // of step picks[i].
  const int32_t* picks = nullptr;
};

// Traits: those of an Operation, with offset_bits.
using UpdateCells = void(const CellBlock& block);
inline constexpr Routine<UpdateCells> kUpdateCells{"update_cells"};

// A short cut for near, contiguous lines, whose positions are the caller's own i64 indices. Stops
// before the first that is not in [0, bound), and returns how many steps it took.
// Traits: those of an Operation.
using UpdateByIndices = int64_t(const CellBlock& block, int64_t bound);
inline constexpr Routine<UpdateByIndices> kUpdateByIndices{"update_by_indices"};

// Rows are contiguous, and have at least two elements.
struct Rows {
  std::byte* table;
  int64_t table_stride;
  const std::byte* values;
  int64_t values_stride;
  int64_t bytes;
};

// Row positions[i] of the table takes row picks[i] of the values. Traits: those of an Operation.
using UpdateRows = void(const Rows& rows, const int32_t* positions, const int32_t* picks,
                        int64_t count);
inline constexpr Routine<UpdateRows> kUpdateRows{"update_rows"};

struct RowUpdate {
  int32_t position;
  int32_t pick;
};

// As UpdateRows for an Operation that widens. All the updates of a row must be adjacent.
using AccumulateRows = void(const Rows& rows, const RowUpdate* updates, int64_t count);
inline constexpr Routine<AccumulateRows> kAccumulateRows{"accumulate_rows"};

// Cells, and a copy of them whose rows are contiguous.
struct Tile {
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
  int64_t copy_stride;
  // If set, column i is column picks[i], both of the cells and of the copy.
  const int32_t* picks = nullptr;

  // The same cells as one row, if they form one. The copy must have no gaps.
  [[nodiscard]] Tile merged() const {
    if (row_stride != columns * column_stride) return *this;
    return {1, rows * columns, 0, column_stride, 0};
  }
};

// With a narrow float's dtype as the trait, the copy is of f32, and storing it rounds. A NaN that
// no update has met keeps its bits. With no traits, bytes are copied and columns must be adjacent.
using MoveTile = void(const Tile& tile, const std::byte* from, std::byte* to);
inline constexpr Routine<MoveTile> kLoadTile{"load_tile"};
inline constexpr Routine<MoveTile> kStoreTile{"store_tile"};

// The positions from begin up to end.
struct Range {
  int64_t begin;
  int64_t end;

  [[nodiscard]] int64_t size() const { return end - begin; }
};

// Lists the positions that are in range, less range.begin, and where each was found. Returns how
// many. Both lists need room for count items.
using SelectRange = int64_t(const int32_t* positions, int64_t count, Range range, int32_t* selected,
                            int32_t* picks);
inline constexpr Routine<SelectRange> kSelectRange{"select_range"};

// The positions in range fall into bins of 2^shift, at most 2^16.
struct Bins {
  Range range;
  int shift;
  int64_t* cursors;  // One for each bin.
};

// Advances the cursor of each position's bin.
using CountInBins = void(const Bins& bins, const int64_t* positions, int64_t count);
inline constexpr Routine<CountInBins> kCountInBins{"count_in_bins"};

struct BinnedUpdates {
  uint16_t* places;  // Within the bin.
  std::byte* values;
  int64_t width;
};

// As CountInBins, and puts each update where the cursor was.
using PlaceInBins = void(const Bins& bins, const int64_t* positions, int64_t count,
                         const std::byte* values, int64_t stride, const BinnedUpdates& out);
inline constexpr Routine<PlaceInBins> kPlaceInBins{"place_in_bins"};

// The parts of add_scatter_kernels.
void add_scatter_cell_kernels(KernelList& list);
void add_scatter_row_kernels(int64_t target, KernelList& list);
void add_scatter_narrow_kernels(int64_t target, KernelList& list);
void add_scatter_select_kernel(int64_t target, KernelList& list);

}  // namespace rf::kernels
