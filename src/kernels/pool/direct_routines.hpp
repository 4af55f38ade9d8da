// Pooling that reads x and writes the outputs as it goes, so that its arithmetic hides behind the
// wait for memory. Strides are in bytes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/sizes.hpp"
#include "kernels/indexed/kernel_list.hpp"
#include "kernels/pool/keys.hpp"
#include "kernels/pool/taps.hpp"

namespace rf::kernels {

// argmax is used only by kernels that have that trait.
struct PoolOutputs {
  std::byte* out;
  int64_t out_stride;
  std::byte* argmax;
  int64_t argmax_stride;
};

inline constexpr int64_t kMostSmallTaps = 64;
inline constexpr int64_t kWidestRowPixelBytes = 4 * kLineBytes;
// Wider vectors would not fit short rows, and their shifted loads would all straddle cache lines.
inline constexpr int64_t kRowVectorBytes = 32;

// Rows of adjacent pixels, in x and in out. A pixel is one element, or all its channels. A window
// has at most kMostSmallTaps rows in all its slices.
struct RowJob {
  int64_t planes;  // They take turns, row by row.
  int64_t x_plane_stride;
  int64_t out_plane_stride;
  int64_t slices;
  int64_t slice_stride;
  Sweep rows;
  int64_t x_row_stride;
  int64_t out_row_stride;
  Sweep columns;  // Its inputs are exactly those within reach.
  int64_t pixel_bytes;
  int64_t buffer_bytes;  // For a plane's merged row: at least its reach.
  // While byte b of a window's first row is read, byte distance + b * pace is fetched.
  int64_t prefetch_distance;
  int64_t prefetch_pace;
  bool streams;  // Whether stores should bypass the cache.

  // The pixels under a row of windows, padding included.
  [[nodiscard]] int64_t reach() const {
    return ((columns.outputs - 1) * columns.step) + columns.span();
  }
};

inline constexpr int64_t kRowSlackBytes = 4 * kLineBytes;

// scratch has a buffer for each plane, and kRowSlackBytes.
using PoolRows = void(const KeyRule& rule, const RowJob& job, const std::byte* x, std::byte* out,
                      std::byte* scratch);
inline constexpr Routine<PoolRows> kPoolRows{"pool_rows"};

// Output pixels whose windows have the same form. Channels are adjacent in all the tensors, and
// fill at least kLineBytes of x.
struct PixelJob {
  int64_t taps;
  // From the first tap, in row-major order: the distance in x, and in positions.
  std::array<int64_t, kMostSmallTaps> offsets;
  std::array<int32_t, kMostSmallTaps> positions;
  int64_t pixels;
  int64_t channels;
  int64_t x_step;
  int64_t first_position;
  int64_t position_step;
  bool streams;
};

using PoolPixels = void(const KeyRule& rule, const PixelJob& job, const std::byte* x,
                        PoolOutputs outputs);
inline constexpr Routine<PoolPixels> kPoolPixels{"pool_pixels"};

// Runs of adjacent elements.
struct Runs {
  const std::byte* first;
  int64_t count;
  int64_t stride;
  int64_t length;  // In elements.
};

// Writes the largest element of each run, and its position in the run.
using ReduceRuns = void(const KeyRule& rule, Runs runs, PoolOutputs outputs);
inline constexpr Routine<ReduceRuns> kReduceRuns{"reduce_runs"};

// Sets each key to the largest at its place in any run, or if `keeps`, raises it to that.
using MergeRuns = void(const KeyRule& rule, Runs runs, std::byte* keys, bool keeps);
inline constexpr Routine<MergeRuns> kMergeRuns{"merge_runs"};

// Writes the largest element at each place in any run, and the number of its run, which fits in 31
// bits. scratch has kLocateBytes for each place.
inline constexpr int64_t kLocateBytes = 2 * sizeof(int64_t);
using LocateInRuns = void(const KeyRule& rule, Runs runs, PoolOutputs outputs, std::byte* scratch);
inline constexpr Routine<LocateInRuns> kLocateInRuns{"locate_in_runs"};

void add_small_row_kernels(int64_t target, KernelList& list);
void add_small_pixel_kernels(int64_t target, KernelList& list);
void add_global_kernels(int64_t target, KernelList& list);

}  // namespace rf::kernels
