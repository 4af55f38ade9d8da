// Small windows, a row at a time: first across the rows under them, then along the merged row.
#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/pool/direct_routines.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pool/small_row_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/pool/taps-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kRowBytes = std::min<int64_t>(kVectorSize, kRowVectorBytes);
template <typename Key>
using RowTag = hn::CappedTag<Key, kRowBytes / sizeof(Key)>;

template <bool Floats, typename D, typename Count>
HWY_INLINE void merge_rows_with(const KeyRule& rule, const RowJob& job, const Offsets& offsets,
                                Count rows, const std::byte* x, std::byte* keys) {
  const KeyCodec<D> codec(rule);
  const auto near = held(offsets, rows);
  const int64_t bytes = job.columns.inputs * job.pixel_bytes;
  const int64_t plane_stride = job.x_plane_stride;
  const int64_t buffer_bytes = job.buffer_bytes;
  const int64_t ahead = job.prefetch_distance;
  const int64_t pace = job.prefetch_pace;
  for (int64_t left = job.planes; left > 0; --left, x += plane_stride, keys += buffer_bytes) {
    for_each_piece(bytes, kBytesOf<D>, [&](int64_t at) RF_INLINED {
      __builtin_prefetch(x + ahead + (at * pace));
      store_lanes(largest_key<Floats>(codec, x + at, near, rows), D(), keys + at);
    });
  }
}

// Merges the rows under one row of windows, in each plane.
template <typename Key>
HWY_NOINLINE void merge_rows(const KeyRule& rule, const RowJob& job, const Offsets& offsets,
                             int64_t rows, const std::byte* x, std::byte* keys) {
  if (job.columns.inputs * job.pixel_bytes < kRowBytes) {
    merge_rows_with<true, SingleTag<Key>>(rule, job, offsets, rows, x, keys);
  } else if (rule.flip == 0 && rows <= 3) {
    with_unrolled<2, 3>(rows, [&](auto count) RF_INLINED {
      merge_rows_with<false, RowTag<Key>>(rule, job, offsets, count, x, keys);
    });
  } else {
    with_unrolled<1, 2, 3, 9>(rows, [&](auto count) RF_INLINED {
      merge_rows_with<true, RowTag<Key>>(rule, job, offsets, count, x, keys);
    });
  }
}

// Stores retire in order, so one that missed the cache would hold up all those behind it.
template <typename D>
HWY_INLINE void write_row_lanes(hn::Vec<D> vector, D tag, std::byte* address, bool streams) {
  if (!streams) __builtin_prefetch(address + (kPrefetchBytes / 2), 1);
  write_lanes(vector, tag, address, streams);
}

// The maxima of the windows that start at every Step-th key.
template <int64_t Step, typename D, typename Count>
HWY_INLINE hn::Vec<D> windows_at(D tag, const std::byte* keys, Count taps, int64_t tap_bytes) {
  if constexpr (Step == 1) {
    auto best = load_lanes(tag, keys);
    for_each_later_tap(taps, [&](int64_t tap) RF_INLINED {
      best = hn::Max(best, load_lanes(tag, keys + (tap * tap_bytes)));
    });
    return best;
  } else {
    return hn::ConcatEven(tag,
                          windows_at<Step / 2>(tag, keys + (Step / 2 * kRowBytes), taps, tap_bytes),
                          windows_at<Step / 2>(tag, keys, taps, tap_bytes));
  }
}

// Pools the merged row of each plane, a vector of outputs at a time. Windows are unrolled.
template <typename Key, int64_t Step, int64_t... Windows>
void pool_by_vectors(const KeyRule& rule, const RowJob& job, const std::byte* keys,
                     std::byte* out) {
  const RowTag<Key> tag;
  const KeyCodec<RowTag<Key>> codec(rule);
  const int64_t buffer_bytes = job.buffer_bytes;
  const int64_t plane_stride = job.out_plane_stride;
  const int64_t tap_bytes = job.columns.dilation * job.pixel_bytes;
  const int64_t bytes = job.columns.outputs * job.pixel_bytes;
  const bool streams = job.streams && can_stream(tag, out, plane_stride, bytes);
  with_unrolled<Windows...>(job.columns.window, [&](auto taps) RF_INLINED {
    for (int64_t left = job.planes; left > 0; --left, keys += buffer_bytes, out += plane_stride) {
      for_each_piece(bytes, kRowBytes, [&](int64_t at) RF_INLINED {
        const auto best = windows_at<Step>(tag, keys + (Step * at), taps, tap_bytes);
        write_row_lanes(codec.decode(best), tag, out + at, streams);
      });
    }
  });
}

// The same, a pixel at a time. What a store spills past its pixel, the next one overwrites.
template <typename D, int64_t... Windows>
void pool_by_pixels(const KeyRule& rule, const RowJob& shared_job, const std::byte* keys,
                    std::byte* out) {
  constexpr int64_t kBytes = kBytesOf<D>;
  const RowJob job = shared_job;  // Stores cannot change a copy.
  const KeyCodec<D> codec(rule);
  const int64_t tap_bytes = job.columns.dilation * job.pixel_bytes;
  const int64_t bytes = job.columns.outputs * job.pixel_bytes;
  const int64_t pixel_reach = (job.pixel_bytes + kBytes - 1) / kBytes * kBytes;
  for (int64_t plane = 0; plane < job.planes; ++plane) {
    const auto write_pixel = [&](int64_t pixel, auto taps, std::byte* to) RF_INLINED {
      int64_t at = 0;
      do {
        const std::byte* first = keys + (pixel * job.columns.step) + at;
        store_lanes(codec.decode(windows_at<1>(D(), first, taps, tap_bytes)), D(), to + at);
      } while ((at += kBytes) < job.pixel_bytes);
    };
    int64_t pixel = 0;
    with_unrolled<Windows...>(job.columns.window, [&](auto taps) RF_INLINED {
      for (; pixel + pixel_reach <= bytes; pixel += job.pixel_bytes) {
        write_pixel(pixel, taps, out + pixel);
      }
    });
    // The last pixels must not spill, so they go through a buffer.
    std::array<std::byte, kWidestRowPixelBytes + (2 * kVectorSize)> last;
    for (int64_t next = pixel; next < bytes; next += job.pixel_bytes) {
      write_pixel(next, job.columns.window, last.data() + (next - pixel));
    }
    std::memcpy(out + pixel, last.data(), bytes - pixel);
    keys += job.buffer_bytes;
    out += job.out_plane_stride;
  }
}

template <typename Key>
auto choose_row_pooling(const RowJob& job) {
  if (job.columns.outputs * job.pixel_bytes >= kRowBytes) {
    const bool single = job.pixel_bytes == sizeof(Key);
    if (job.columns.step == 1) return &pool_by_vectors<Key, 1, 3>;
    if (job.columns.step == 2 && single) return &pool_by_vectors<Key, 2, 2, 3>;
    if (job.columns.step == 4 && single) return &pool_by_vectors<Key, 4, 4>;
  }
  if (job.pixel_bytes > int64_t{kBlockBytes}) return &pool_by_pixels<RowTag<Key>>;
  return &pool_by_pixels<BlockTag<Key>, 2, 3>;
}

// The vector that starts this many bytes into lower, and goes on in upper.
template <size_t Shift, typename D>
HWY_INLINE hn::Vec<D> shift_down(D tag, hn::Vec<D> upper, hn::Vec<D> lower) {
  if constexpr (kBytesOf<D> > int64_t{kBlockBytes}) {
    (Shift < kBlockBytes ? upper : lower) = hn::ConcatLowerUpper(tag, upper, lower);
  }
  return hn::CombineShiftRightBytes<Shift % kBlockBytes>(tag, upper, lower);
}

// Whether each window ends in a pair of inputs that is its own, and has at most one more before.
// The last may lack one input.
template <typename Key>
bool halves_rows(const RowJob& job) {
  const Sweep& columns = job.columns;
  return job.pixel_bytes == sizeof(Key) && columns.step == 2 && columns.dilation == 1 &&
         (columns.window == 2 || columns.window == 3) && columns.start + columns.window >= 2 &&
         columns.start + job.reach() <= columns.inputs + 1 &&
         job.slices * job.rows.window <= columns.window && columns.outputs >= kLanesOf<RowTag<Key>>;
}

// Those windows are the most common, and need no buffer: the merged row stays in registers.
template <typename Key, int64_t Window>
HWY_NOINLINE void halve_rows(const KeyRule& rule, const RowJob& job, const Offsets& offsets,
                             int64_t rows, const std::byte* x, std::byte* out) {
  constexpr int64_t kWidth = sizeof(Key);
  const RowTag<Key> tag;
  const KeyCodec<RowTag<Key>> codec(rule);
  const KeyCodec<SingleTag<Key>> single(rule);
  const int64_t bytes = job.columns.outputs * kWidth;
  const int64_t first_pair = (job.columns.start + Window - 2) * kWidth;
  const int64_t ahead = job.prefetch_distance;
  const int64_t pace = 2 * job.prefetch_pace;
  // Short rows are fetched as one stream, and long ones side by side.
  const bool side_by_side = job.prefetch_pace < job.rows.step;
  const int64_t further = ahead + (side_by_side ? job.x_row_stride : int64_t{kLineBytes});
  const bool overhangs = job.columns.start + job.reach() > job.columns.inputs;
  const int64_t short_piece = overhangs ? bytes - kRowBytes : -1;
  const bool streams = job.streams && can_stream(tag, out, job.out_plane_stride, bytes);
  with_unrolled<Window>(rows, [&](auto count) RF_INLINED {
    const auto near = held(offsets, count);
    for (int64_t plane = 0; plane < job.planes; ++plane) {
      auto previous = codec.lowest();
      int64_t next = -first_pair;  // Where `previous` is right.
      for_each_piece(bytes, kRowBytes, [&](int64_t at) RF_INLINED {
        const std::byte* pairs = x + first_pair + (2 * at);
        __builtin_prefetch(x + ahead + (at * pace));
        __builtin_prefetch(x + further + (at * pace));
        const auto lower = largest_key<true>(codec, pairs, near, count);
        const int64_t second = at == short_piece ? kRowBytes - kWidth : kRowBytes;
        auto upper = largest_key<true>(codec, pairs + second, near, count);
        if (at == short_piece) upper = shift_down<kWidth>(tag, codec.lowest(), upper);
        const auto odd = hn::ConcatOdd(tag, upper, lower);
        auto best = hn::Max(hn::ConcatEven(tag, upper, lower), odd);
        if constexpr (Window == 3) {
          if (HWY_UNLIKELY(at != next)) {
            previous =
                hn::Set(tag, hn::GetLane(largest_key<true>(single, pairs - kWidth, near, count)));
          }
          best = hn::Max(best, shift_down<kRowBytes - kWidth>(tag, odd, previous));
          previous = odd;
          next = at + kRowBytes;
        }
        write_row_lanes(codec.decode(best), tag, out + at, streams);
      });
      x += job.x_plane_stride;
      out += job.out_plane_stride;
    }
  });
}

template <typename Key>
void pool_rows(const KeyRule& rule, const RowJob& job, const std::byte* x, std::byte* out,
               std::byte* scratch) {
  const int64_t begin = -job.columns.start * job.pixel_bytes;
  const int64_t end = begin + (job.columns.inputs * job.pixel_bytes);
  const int64_t end_padding = (job.reach() * job.pixel_bytes) - end;
  if (begin > 0) fill_lowest<Key>(scratch, job.planes, job.buffer_bytes, begin);
  if (end_padding > 0) fill_lowest<Key>(scratch + end, job.planes, job.buffer_bytes, end_padding);
  const auto pool_merged = choose_row_pooling<Key>(job);
  const auto halve = job.columns.window == 2 ? halve_rows<Key, 2> : halve_rows<Key, 3>;
  const bool halves = halves_rows<Key>(job);
  Offsets offsets;
  int64_t rows = 0;
  for (int64_t row = 0; row < job.rows.outputs; ++row, out += job.out_row_stride) {
    const Taps taps = job.rows.taps(row);
    if (rows != job.slices * taps.count) {
      rows = 0;
      for (int64_t slice = 0; slice < job.slices; ++slice) {
        for (int64_t tap = 0; tap < taps.count; ++tap) {
          offsets[rows++] =
              (slice * job.slice_stride) + (tap * job.rows.dilation * job.x_row_stride);
        }
      }
    }
    const std::byte* first_row = x + (taps.first * job.x_row_stride);
    if (halves) {
      halve(rule, job, offsets, rows, first_row, out);
    } else {
      merge_rows<Key>(rule, job, offsets, rows, first_row, scratch + begin);
      pool_merged(rule, job, scratch, out);
    }
  }
}

template <typename Key>
void add_for(KernelList& list) {
  add_kernel(list, kPoolRows, {.width = sizeof(Key)}, pool_rows<Key>);
}

void add_all(KernelList& list) {
  add_for<int8_t>(list);
  add_for<int16_t>(list);
  add_for<int32_t>(list);
  add_for<int64_t>(list);
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void rf::kernels::add_small_row_kernels(int64_t target, KernelList& list) {
  RF_FOR_TARGET(target, add_all)(list);
}
#endif
