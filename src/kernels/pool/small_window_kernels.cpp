// Windows of a few taps, read straight from x.
#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "kernels/pool/direct_routines.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pool/small_window_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/pool/keys-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kVectorBytes = kVectorSize;
constexpr int64_t kStreamBytes = 16;

using Offsets = std::array<int64_t, kMostSmallTaps>;

// address is a multiple of kStreamBytes.
template <typename D>
HWY_INLINE void stream_blocks(hn::Vec<D> vector, D tag, std::byte* address) {
  constexpr int64_t kBytes = kLanesOf<D> * sizeof(hn::TFromD<D>);
  if constexpr (kBytes == kStreamBytes) {
    hn::Stream(vector, tag, reinterpret_cast<hn::TFromD<D>*>(address));
  } else {
    const hn::Half<D> half;
    stream_blocks(hn::LowerHalf(half, vector), half, address);
    stream_blocks(hn::UpperHalf(half, vector), half, address + (kBytes / 2));
  }
}

// If count is a constant, a copy that can live in registers.
template <typename Count>
HWY_INLINE auto held(const Offsets& offsets, Count count) {
  if constexpr (std::is_integral_v<Count>) {
    return offsets.data();
  } else {
    std::array<int64_t, Count::value> copy{};
    for_each_later_tap(count, [&](int64_t tap) RF_INLINED { copy[tap] = offsets[tap]; });
    return copy;
  }
}

// The first offset is 0.
template <typename D, typename Held, typename Count>
HWY_INLINE hn::Vec<D> largest_key(const KeyCodec<D>& codec, const std::byte* x, const Held& offsets,
                                  Count taps) {
  auto best = codec.load(x);
  __builtin_prefetch(x + kPrefetchBytes);
  for_each_later_tap(taps, [&](int64_t tap) RF_INLINED {
    best = hn::Max(best, codec.load(x + offsets[tap]));
    __builtin_prefetch(x + offsets[tap] + kPrefetchBytes);
  });
  return best;
}

template <typename Key>
HWY_NOINLINE void merge_short_rows(const KeyRule& rule, const std::byte* x, const Offsets& offsets,
                                   int64_t rows, int64_t bytes, std::byte* keys) {
  with_fitting_tag<Key>(bytes / int64_t{sizeof(Key)}, [&](auto tag) RF_INLINED {
    const KeyCodec<decltype(tag)> codec(rule);
    for_each_piece(bytes, kLanesOf<decltype(tag)> * sizeof(Key), [&](int64_t at) RF_INLINED {
      store_lanes(largest_key(codec, x + at, offsets, rows), tag, keys + at);
    });
  });
}

// Merges the rows under one row of windows.
template <typename Key>
HWY_INLINE void merge_rows(const KeyRule& rule, const KeyCodec<Tag<Key>>& codec, const RowJob& job,
                           int64_t row, const std::byte* x, std::byte* keys) {
  const Taps taps = job.rows.taps(row);
  Offsets offsets;
  int64_t rows = 0;
  for (int64_t slice = 0; slice < job.slices; ++slice) {
    for (int64_t tap = 0; tap < taps.count; ++tap) {
      offsets[rows++] = (slice * job.slice_stride) + (tap * job.rows.dilation * job.x_row_stride);
    }
  }
  x += taps.first * job.x_row_stride;
  const int64_t bytes = job.columns.inputs * job.pixel_bytes;
  if (bytes < kVectorBytes) return merge_short_rows<Key>(rule, x, offsets, rows, bytes, keys);
  with_unrolled<1, 2, 3, 4>(rows, [&](auto count) RF_INLINED {
    const auto near = held(offsets, count);
    for_each_piece(bytes, kVectorBytes, [&](int64_t at) RF_INLINED {
      store_lanes(largest_key(codec, x + at, near, count), Tag<Key>(), keys + at);
    });
  });
}

template <typename Key>
HWY_INLINE void store_at_most(Vec<Key> vector, std::byte* address, int64_t bytes) {
  if (bytes >= kVectorBytes) return store_lanes(vector, Tag<Key>(), address);
  std::array<std::byte, kVectorSize> whole;
  store_lanes(vector, Tag<Key>(), whole.data());
  with_fitting_tag<Key>(bytes / int64_t{sizeof(Key)}, [&](auto tag) RF_INLINED {
    const int64_t last = bytes - (kLanesOf<decltype(tag)> * sizeof(Key));
    store_lanes(load_lanes(tag, whole.data()), tag, address);
    store_lanes(load_lanes(tag, whole.data() + last), tag, address + last);
  });
}

template <typename Key, typename Count>
HWY_INLINE void pool_along_row(const KeyCodec<Tag<Key>>& codec, const RowJob& job, Count taps,
                               const std::byte* keys, std::byte* out) {
  const Tag<Key> tag;
  const int64_t pixel_bytes = job.pixel_bytes;
  const int64_t tap_bytes = job.columns.dilation * pixel_bytes;
  const int64_t bytes = job.columns.outputs * pixel_bytes;
  const int64_t step = job.columns.step;
  // The maxima of the windows that start in this vector.
  const auto windows_at = [&](int64_t at) RF_INLINED {
    auto best = load_lanes(tag, keys + at);
    for_each_later_tap(taps, [&](int64_t tap) RF_INLINED {
      best = hn::Max(best, load_lanes(tag, keys + at + (tap * tap_bytes)));
    });
    return best;
  };
  const auto write_row = [&](const auto& outputs_at) RF_INLINED {
    if (bytes < kVectorBytes) return store_at_most<Key>(codec.decode(outputs_at(0)), out, bytes);
    if (job.streams && (reinterpret_cast<uintptr_t>(out) % kStreamBytes == 0) &&
        bytes % kVectorBytes == 0) {
      for (int64_t at = 0; at < bytes; at += kVectorBytes) {
        stream_blocks(codec.decode(outputs_at(at)), tag, out + at);
      }
      return;
    }
    for_each_piece(bytes, kVectorBytes, [&](int64_t at) RF_INLINED {
      store_lanes(codec.decode(outputs_at(at)), tag, out + at);
    });
  };
  if (step == 1) return write_row(windows_at);
  if (step == 2 && pixel_bytes == sizeof(Key)) {
    return write_row([&](int64_t at) RF_INLINED {
      return hn::ConcatEven(tag, windows_at((2 * at) + kVectorBytes), windows_at(2 * at));
    });
  }
  // What a store spills past its pixel, the next one overwrites.
  for (int64_t pixel = 0; pixel < bytes; pixel += pixel_bytes) {
    for (int64_t at = 0; at < pixel_bytes; at += kVectorBytes) {
      store_at_most<Key>(codec.decode(windows_at((pixel * step) + at)), out + pixel + at,
                         bytes - pixel - at);
    }
  }
}

template <typename Key>
void pool_rows(const KeyRule& rule, const RowJob& shared_job, const std::byte* x, std::byte* out,
               std::byte* scratch) {
  const RowJob job = shared_job;  // Stores cannot change a copy.
  const KeyCodec<Tag<Key>> codec(rule);
  const int64_t buffer_bytes = job.buffer_bytes();
  const int64_t begin = -job.columns.start * job.pixel_bytes;
  const int64_t end = begin + (job.columns.inputs * job.pixel_bytes);
  const int64_t end_padding = (job.reach() * job.pixel_bytes) - end;
  if (begin > 0) fill_lowest<Key>(scratch, 2, buffer_bytes, begin);
  if (end_padding > 0) fill_lowest<Key>(scratch + end, 2, buffer_bytes, end_padding);
  // Merging stays a row ahead, since a load that straddles two fresh stores would stall.
  std::byte* merging = scratch;
  std::byte* merged = scratch + buffer_bytes;
  for (int64_t row = 0; row <= job.rows.outputs; ++row, std::swap(merging, merged)) {
    if (row < job.rows.outputs) merge_rows<Key>(rule, codec, job, row, x, merging + begin);
    if (row == 0) continue;
    with_unrolled<2, 3>(job.columns.window, [&](auto taps) RF_INLINED {
      pool_along_row<Key>(codec, job, taps, merged, out + ((row - 1) * job.out_row_stride));
    });
  }
}

template <typename D, typename Count>
HWY_INLINE void pool_pixels_with(const KeyRule& rule, const PixelJob& job, Count taps,
                                 const std::byte* x, PoolOutputs outputs) {
  constexpr int64_t kWidth = sizeof(hn::TFromD<D>);
  const KeyCodec<D> codec(rule);
  const auto near = held(job.offsets, taps);
  const int64_t bytes = job.channels * kWidth;
  const int64_t x_step = job.x_step;
  const bool streams =
      job.streams && bytes % kVectorBytes == 0 &&
      (reinterpret_cast<uintptr_t>(outputs.out) | outputs.out_stride) % kStreamBytes == 0;
  for (int64_t left = job.pixels; left > 0;
       --left, x += x_step, outputs.out += outputs.out_stride) {
    for_each_piece(bytes, kLanesOf<D> * kWidth, [&](int64_t at) RF_INLINED {
      const auto best = codec.decode(largest_key(codec, x + at, near, taps));
      if constexpr (kLanesOf<D> * kWidth == kVectorBytes) {
        if (streams) return stream_blocks(best, D(), outputs.out + at);
      }
      store_lanes(best, D(), outputs.out + at);
    });
  }
}

template <typename Key>
void pool_pixels(const KeyRule& rule, const PixelJob& job, const std::byte* x,
                 PoolOutputs outputs) {
  with_fitting_tag<Key>(job.channels, [&](auto tag) RF_INLINED {
    if constexpr (kLanesOf<decltype(tag)> == kLanesOf<Tag<Key>>) {
      with_unrolled<4, 9>(job.taps, [&](auto taps) RF_INLINED {
        pool_pixels_with<decltype(tag)>(rule, job, taps, x, outputs);
      });
    } else {
      pool_pixels_with<decltype(tag)>(rule, job, job.taps, x, outputs);
    }
  });
}

// Writes base plus each lane as an i64.
template <typename D>
HWY_INLINE void store_positions(hn::Vec<D> positions, D /*tag*/, int64_t base, std::byte* to) {
  if constexpr (kLanesOf<D> <= kLanesOf<Tag<int64_t>>) {
    const hn::Rebind<int64_t, D> wide;
    store_lanes(hn::Add(resize_keys<int64_t>(positions), hn::Set(wide, base)), wide, to);
  } else {
    const hn::Half<D> half;
    store_positions(hn::LowerHalf(half, positions), half, base, to);
    store_positions(hn::UpperHalf(half, positions), half, base,
                    to + (kLanesOf<D> / 2 * sizeof(int64_t)));
  }
}

// Narrow keys are widened, so that one comparison picks both a key and a position.
template <typename Key>
void pool_pixels_with_argmax(const KeyRule& rule, const PixelJob& job, const std::byte* x,
                             PoolOutputs outputs) {
  using Wide = std::conditional_t<sizeof(Key) == sizeof(int64_t), int64_t, int32_t>;
  with_fitting_tag<Wide>(job.channels, [&](auto wide) RF_INLINED {
    using D = hn::Rebind<Key, decltype(wide)>;
    const KeyCodec<D> codec(rule);
    const int64_t taps = job.taps;
    for (int64_t pixel = 0; pixel < job.pixels; ++pixel) {
      for_each_piece(job.channels, kLanesOf<D>, [&](int64_t channel) RF_INLINED {
        const std::byte* first = x + (pixel * job.x_step) + (channel * int64_t{sizeof(Key)});
        const auto keys_of = [&](int64_t tap) RF_INLINED {
          __builtin_prefetch(first + job.offsets[tap] + kPrefetchBytes);
          return resize_keys<Wide>(codec.level(codec.load(first + job.offsets[tap])));
        };
        auto best = keys_of(0);
        auto position = hn::Zero(wide);
        for_each_later_tap(taps, [&](int64_t tap) RF_INLINED {
          const auto keys = keys_of(tap);
          position =
              hn::IfThenElse(hn::Gt(keys, best), hn::Set(wide, job.positions[tap]), position);
          best = hn::Max(best, keys);
        });
        store_lanes(codec.decode(resize_keys<Key>(best)), D(),
                    outputs.out + (pixel * outputs.out_stride) + (channel * int64_t{sizeof(Key)}));
        store_positions(position, wide, job.first_position + (pixel * job.position_step),
                        outputs.argmax + (pixel * outputs.argmax_stride) +
                            (channel * int64_t{sizeof(int64_t)}));
      });
    }
  });
}

template <typename Key>
void add_for(KernelList& list) {
  add_kernel(list, kPoolRows, {.width = sizeof(Key)}, pool_rows<Key>);
  add_kernel(list, kPoolPixels, {.width = sizeof(Key)}, pool_pixels<Key>);
  add_kernel(list, kPoolPixels, {.width = sizeof(Key), .argmax = true},
             pool_pixels_with_argmax<Key>);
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
void rf::kernels::add_small_window_kernels(int64_t target, KernelList& list) {
  RF_FOR_TARGET(target, add_all)(list);
}
#endif
