// The steps of pooling a tile in scratch memory, one axis at a time.
//
// A tile is made of cells. Without argmax a cell is a key. With it, a cell has the key in its upper
// half and the inverted position in its lower, so the largest cell of a window is its first largest
// element, in whatever order the cells are compared. The kernels' `width` is that of what they
// read.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/sizes.hpp"
#include "kernels/indexed/kernel_list.hpp"
#include "kernels/pool/keys.hpp"
#include "kernels/pool/taps.hpp"

namespace rf::kernels {

// Kernels may read and write this far past the end of a tile.
inline constexpr int64_t kTileSlackBytes = 4 * kLineBytes;

// One dimension of a copy. Strides are in bytes.
struct CopyAxis {
  int64_t size;
  int64_t from;
  int64_t to;
};

// Both are fast where the columns are adjacent on both sides, or on one side while the rows are on
// the other.
using Transfer = void(const KeyRule& rule, const std::byte* from, std::byte* to, CopyAxis rows,
                      CopyAxis columns);
inline constexpr Routine<Transfer> kEncodeKeys{"encode_keys"};
inline constexpr Routine<Transfer> kDecodeKeys{"decode_keys"};

// Key k of row r is at first + r * row_stride + k / pixel_keys in its plane.
struct PositionGrid {
  int64_t rows;
  int64_t row_keys;
  int64_t pixel_keys;
  int64_t first;
  int64_t row_stride;
};

// offset_bits is the size of half a cell.
using AttachPositions = void(const KeyRule& rule, const std::byte* keys, std::byte* cells,
                             PositionGrid grid);
inline constexpr Routine<AttachPositions> kAttachPositions{"attach_positions"};

// Leaves i64 positions in place of the cells.
using DetachPositions = void(std::byte* cells, int64_t count, std::byte* keys);
inline constexpr Routine<DetachPositions> kDetachPositions{"detach_positions"};

// Pools [outer][sweep.inputs][line] into [outer][sweep.outputs][line]. A line is a multiple of
// kLineBytes. A window without taps gives the lowest cell. `from` may be overwritten.
using PoolLines = void(std::byte* from, std::byte* to, int64_t outer, Sweep sweep,
                       int64_t line_bytes);
// Reads every tap of every window.
inline constexpr Routine<PoolLines> kPoolLinesByTaps{"pool_lines_by_taps"};
// Reads each input twice, whatever the window. Without dilation, and with no more outputs than
// inputs, `to` may lie just below `from`: by the padding if outer is 1, else by twice the inputs.
inline constexpr Routine<PoolLines> kPoolLinesRunning{"pool_lines_running"};

// Sets the given bytes at the start of each row to the lowest cell.
using FillLowest = void(std::byte* cells, int64_t rows, int64_t row_bytes, int64_t bytes);
inline constexpr Routine<FillLowest> kFillLowest{"fill_lowest"};

// to = the largest of 1 to kMostStreams runs. It may overlap those that do not start before it.
inline constexpr int64_t kMostStreams = 4;
using Streams = std::array<const std::byte*, kMostStreams>;
using MergeStreams = void(const Streams& from, int64_t streams, std::byte* to, int64_t bytes);
inline constexpr Routine<MergeStreams> kMergeStreams{"merge_streams"};

void add_transfer_kernels(int64_t target, KernelList& list);
void add_pass_kernels(int64_t target, KernelList& list);

}  // namespace rf::kernels
