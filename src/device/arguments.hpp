// What the library tells the kernels of the CUDA module. Strides are in elements.
#pragma once

#include <cstddef>

#include "device/walk.hpp"

namespace rf::device {

struct Indices {
  const void* data;
  rf_dtype dtype;
  rf_out_of_range out_of_range;
  bool counts_from_end;
  int64_t bound;
};

// In *first_fault, while no index is at fault.
inline constexpr uint64_t kNoFault = ~uint64_t{0};

// Sets *first_fault to the first position of the walk whose index is outside, and reports that.
struct CheckArguments {
  Walk walk;
  Indices indices;
  uint64_t* first_fault;
  rf_index_fault* report;
};

inline constexpr int64_t kSharedTableBytes = 32 << 10;

// out[data] = x[table + position * axis_stride], or 0 for an index that is outside. Without indices
// it is a copy.
struct GatherArguments {
  Walk walk;
  Indices indices;
  int64_t axis_stride;
  int width;  // 1, 2, 4, 8 or 16 bytes.
  bool has_long_offsets;
  // If not 0, each block first copies that many elements of x to shared memory.
  int64_t shared_count;
  int64_t shared_start;
  const void* x;
  void* out;
};

enum class ScatterMethod : uint8_t {
  // A stable sort of the entries by destination; then a thread adds up each part of a destination.
  kSorted,
  // Each step of `cells` has destinations of its own, so its thread can walk the entries in order.
  kOwners,
  // One thread for each update, in any order.
  kAtomic,
};

// Each step of entries and cells updates `run` adjacent elements. Their destination is
// (entries.table + axis(position)) * unit + cells.table.
struct ScatterArguments {
  ScatterMethod method;
  Walk entries;
  Walk cells;
  Walk axis;
  int64_t run;
  int64_t unit;
  Indices indices;
  rf_dtype dtype;
  int width;
  rf_reduction reduction;
  // For a sort, whose keys are destinations in units, less the lowest.
  int64_t lowest;
  int64_t key_count;
  bool has_long_keys;
  void* workspace;
  // If not null, nothing is written unless it holds kNoFault.
  const uint64_t* first_fault;
  const void* updates;
  void* out;
};

// The workspace of a sort: two arrays of keys, two of entries, and the sort's own part.
struct SortRoom {
  SortRoom(int64_t entries, bool has_long_keys)
      : array_bytes(round_up(entries * (has_long_keys ? 8 : 4))),
        own_bytes(round_up(2 * entries + (256 << 10))) {}

  [[nodiscard]] size_t bytes() const { return 4 * array_bytes + own_bytes; }
  static size_t round_up(int64_t bytes) { return static_cast<size_t>(bytes + 255) / 256 * 256; }

  size_t array_bytes;
  size_t own_bytes;
};

// Makes the bits of an element an unsigned key that is ordered as the elements are, with NaN last.
struct Ordering {
  uint64_t sign;
  uint64_t flip_if_negative;
  uint64_t flip_otherwise;
  // An element is NaN if these bits exceed largest. They are 0 for a type without NaN.
  uint64_t magnitude;
  uint64_t largest;
  uint64_t nan;  // What all of them come out as.
};

// One dimension of the output. A batch or a channel has a window of 1.
struct PoolAxis {
  Divisor output;
  Divisor window;
  int64_t input;
  int64_t step;
  int64_t dilation;
  int64_t pad_before;
  int64_t x_stride;
  int64_t out_stride;
  int64_t argmax_stride;
};

struct PoolArguments {
  PoolAxis batch;
  PoolAxis channels;
  PoolAxis axes[RF_MAX_POOL_DIMS];  // Depth, height and width.
  // Neighbouring threads take neighbouring channels, and not neighbouring columns.
  bool has_channels_last;
  // If not 0, that many threads share each window.
  int splits;
  int width;
  bool has_long_offsets;
  Ordering ordering;
  const void* x;
  void* out;
  int64_t* argmax;
};

inline constexpr int kMostFoldInputs = 64;

// Each output gets the canonical fold of the inputs, and may be one of them.
struct FoldArguments {
  const void* inputs[kMostFoldInputs];
  uint64_t scales[kMostFoldInputs];  // The bytes of each kernels::Scale.
  int input_count;
  rf_dtype dtype;
  rf_op op;
  int64_t count;
  void* outputs[kMostFoldInputs];
  int output_count;
};

}  // namespace rf::device
