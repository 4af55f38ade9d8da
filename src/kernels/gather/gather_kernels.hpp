// The gather kernels. They move cells: runs of bytes that are adjacent in both the table and the
// output, from one element up to a whole row.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/indexed/kernel_list.hpp"

namespace rf::kernels {

// How far a step moves: in bytes, but for position, which counts positions.
struct GatherSteps {
  int64_t table;
  int64_t position;
  int64_t out;
};

inline constexpr int64_t kCellsPerSweepStep = 16;

// Memory that a later block needs. A kernel fetches step_bytes of it with every kCellsPerSweepStep
// cells, so that memory works while the core does.
struct FetchSweep {
  const std::byte* start = nullptr;
  int64_t line_stride = 0;
  int64_t step_bytes = 0;
};

// For each of count cells in each of lines lines:
//   out[out steps] = table[table steps + positions[position steps] * axis_stride].
// Every position is inside the axis. They are int32_t or int64_t, by the trait offset_bits.
struct GatherBlock {
  const std::byte* table;
  const void* positions;
  std::byte* out;
  int64_t cell_bytes;
  int64_t axis_stride;
  int64_t bound;
  int64_t count;
  int64_t lines;
  GatherSteps cell;
  GatherSteps line;
  const int32_t* starts = nullptr;  // For kGatherListed.
  // Hints. The kernels for rows fetch the one that is this many ahead, or none if it is 0.
  // The others run the sweeps.
  int64_t ahead = 0;
  std::array<FetchSweep, 3> sweeps{};
};

using Gather = void(const GatherBlock& block);

// Any steps. Traits: offset_bits, and width if a cell is a power of two up to kWidestElement bytes,
// or else shape, the power of two at or above its bytes.
inline constexpr Routine<Gather> kGatherCells{"gather_cells"};
inline constexpr int64_t kWidestElement = 16;
inline constexpr int64_t kWidestNarrowCell = 128;

// Any steps and any cell. Traits: offset_bits.
inline constexpr Routine<Gather> kGatherRows{"gather_rows"};
// How far rows are fetched ahead, in bytes.
inline constexpr int64_t kRowLookAhead = 8192;

// The same, with stores that bypass the cache. Cells are adjacent in out, and have at least
// kShortestStreamedRow bytes.
inline constexpr Routine<Gather> kStreamRows{"stream_rows"};
inline constexpr int64_t kShortestStreamedRow = 16;

// Cells are adjacent in out, and each has its own 32-bit position. Traits: width, up to
// kWidestLane.
inline constexpr Routine<Gather> kGatherScalars{"gather_scalars"};
// The same with gather instructions, for a width of 4 or 8. Offsets within a line fit in 32 bits.
inline constexpr Routine<Gather> kGatherVectors{"gather_vectors"};
// As kGatherScalars, but cell i adds starts[i] to the table, and not its steps.
inline constexpr Routine<Gather> kGatherListed{"gather_listed"};
inline constexpr int64_t kWidestLane = 8;

// Cells are adjacent in out, each has its own 32-bit position, and a line's table is bound
// adjacent cells, at most kLargestShuffledTable bytes. Traits: width, up to kWidestShuffledCell.
inline constexpr Routine<Gather> kShuffleTable{"shuffle_table"};
inline constexpr int64_t kLargestShuffledTable = 256;
inline constexpr int64_t kWidestShuffledCell = 4;

void add_cell_kernels(int64_t target, KernelList& list);
void add_row_kernels(int64_t target, KernelList& list);
void add_vector_kernels(int64_t target, KernelList& list);

}  // namespace rf::kernels
