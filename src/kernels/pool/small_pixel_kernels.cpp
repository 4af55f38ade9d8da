// Small windows with channels last: each vector of outputs straight from its taps.
#include <algorithm>
#include <array>

#include "kernels/pool/direct_routines.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pool/small_pixel_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/pool/taps-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

// The widths of the floats that networks use, for which more windows are unrolled.
template <typename Key>
constexpr bool kIsCommon = sizeof(Key) == 2 || sizeof(Key) == 4;

// Takes three operations for each tap, where keys take five. As signed integers, floats are in
// order unless all are negative, and then the least unsigned one is the largest. The highest signed
// and unsigned ones show any NaN.
template <typename D, typename Held, typename Count>
HWY_INLINE hn::Vec<D> largest_float(const KeyRule& rule, const std::byte* x, const Held& offsets,
                                    Count taps) {
  using Key = hn::TFromD<D>;
  const D tag;
  const hn::RebindToUnsigned<D> unsigned_tag;
  auto highest = load_lanes(tag, x);
  auto least_unsigned = hn::BitCast(unsigned_tag, highest);
  auto highest_unsigned = least_unsigned;
  for_each_later_tap(taps, [&](int64_t tap) RF_INLINED {
    const auto bits = load_lanes(tag, x + offsets[tap]);
    highest = hn::Max(highest, bits);
    least_unsigned = hn::Min(least_unsigned, hn::BitCast(unsigned_tag, bits));
    highest_unsigned = hn::Max(highest_unsigned, hn::BitCast(unsigned_tag, bits));
  });
  const auto negative_code =
      hn::Xor(hn::BitCast(tag, highest_unsigned), hn::Set(tag, hwy::LimitsMin<Key>()));
  const auto is_nan =
      hn::Gt(hn::Max(highest, negative_code), hn::Set(tag, static_cast<Key>(rule.top + rule.bias)));
  const auto number =
      hn::IfThenElse(hn::Lt(highest, hn::Zero(tag)), hn::BitCast(tag, least_unsigned), highest);
  return hn::IfThenElse(is_nan, hn::Set(tag, static_cast<Key>(rule.beyond)), number);
}

// The last tap and the middle one lie in the rows that are read for the first time.
template <typename Held>
HWY_INLINE void prefetch_taps(const std::byte* x, const Held& offsets, int64_t taps, int64_t at) {
  __builtin_prefetch(x + offsets[taps - 1] + at + kPrefetchBytes);
  __builtin_prefetch(x + offsets[(taps - 1) / 2] + at + kPrefetchBytes);
}

template <typename Key, bool Floats, int64_t... Unrolled>
HWY_NOINLINE void pool_pixels_of(const KeyRule rule, const PixelJob& job, const std::byte* x,
                                 PoolOutputs outputs) {
  const KeyCodec<Tag<Key>> codec(rule);
  const int64_t bytes = job.channels * int64_t{sizeof(Key)};
  const int64_t x_step = job.x_step;
  const int64_t pace = job.position_step;
  const bool streams =
      job.streams && can_stream(Tag<Key>(), outputs.out, outputs.out_stride, bytes);
  with_unrolled<Unrolled...>(job.taps, [&](auto taps) RF_INLINED {
    const auto near = held(job.offsets, taps);
    for (int64_t left = job.pixels; left > 0;
         --left, x += x_step, outputs.out += outputs.out_stride) {
      for_each_piece(bytes, kVectorSize, [&](int64_t at) RF_INLINED {
        prefetch_taps(x, near, taps, at * pace);
        if constexpr (Floats) {
          write_lanes(largest_float<Tag<Key>>(rule, x + at, near, taps), Tag<Key>(),
                      outputs.out + at, streams);
        } else {
          write_lanes(codec.decode(largest_key<false>(codec, x + at, near, taps)), Tag<Key>(),
                      outputs.out + at, streams);
        }
      });
    }
  });
}

template <typename Key>
void pool_pixels(const KeyRule& rule, const PixelJob& job, const std::byte* x,
                 PoolOutputs outputs) {
  if (rule.flip == 0) {
    pool_pixels_of<Key, false, 4, 9>(rule, job, x, outputs);
  } else if constexpr (kIsCommon<Key>) {
    pool_pixels_of<Key, true, 4, 9, 27>(rule, job, x, outputs);
  } else {
    pool_pixels_of<Key, true>(rule, job, x, outputs);
  }
}

// Writes base plus each lane as an i64.
template <typename D>
HWY_INLINE void write_positions(hn::Vec<D> positions, D /*tag*/, int64_t base, std::byte* to,
                                bool streams) {
  if constexpr (kLanesOf<D> == kLanesOf<Tag<int64_t>>) {
    write_lanes(hn::Add(resize_keys<int64_t>(positions), splat<int64_t>(base)), Tag<int64_t>(), to,
                streams);
  } else {
    const hn::Half<D> half;
    write_positions(hn::LowerHalf(half, positions), half, base, to, streams);
    write_positions(hn::UpperHalf(half, positions), half, base, to + kVectorSize, streams);
  }
}

template <typename Key, int64_t... Unrolled>
void pool_pixels_with_argmax(const KeyRule& rule, const PixelJob& job, const std::byte* x,
                             PoolOutputs outputs) {
  using Wide = WideKey<Key>;
  using D = hn::Rebind<Key, Tag<Wide>>;
  constexpr int64_t kWidth = sizeof(Key);
  const KeyCodec<D> codec(rule);
  const int64_t channels = job.channels;
  const int64_t pace = job.position_step;
  const bool streams = job.streams && channels % kLanesOf<D> == 0 &&
                       can_stream(Tag<int64_t>(), outputs.argmax, outputs.argmax_stride, 0);
  with_unrolled<Unrolled...>(job.taps, [&](auto taps) RF_INLINED {
    const auto near = held(job.offsets, taps);
    for (int64_t pixel = 0; pixel < job.pixels; ++pixel, x += job.x_step) {
      const int64_t base = job.first_position + (pixel * pace);
      for_each_piece(channels, kLanesOf<D>, [&](int64_t channel) RF_INLINED {
        const auto keys_of = [&](int64_t tap) RF_INLINED {
          return resize_keys<Wide>(codec.level(codec.load(x + near[tap] + (channel * kWidth))));
        };
        prefetch_taps(x, near, taps, channel * kWidth * pace);
        auto best = keys_of(0);
        auto position = hn::Zero(Tag<Wide>());
        for_each_later_tap(taps, [&](int64_t tap) RF_INLINED {
          const auto keys = keys_of(tap);
          position = hn::IfThenElse(hn::Gt(keys, best), splat<Wide>(job.positions[tap]), position);
          best = hn::Max(best, keys);
        });
        store_lanes(codec.decode(resize_keys<Key>(best)), D(), outputs.out + (channel * kWidth));
        write_positions(position, Tag<Wide>(), base,
                        outputs.argmax + (channel * int64_t{sizeof(int64_t)}), streams);
      });
      outputs.out += outputs.out_stride;
      outputs.argmax += outputs.argmax_stride;
    }
  });
}

template <typename Key>
void add_for(KernelList& list) {
  add_kernel(list, kPoolPixels, {.width = sizeof(Key)}, pool_pixels<Key>);
  const KernelTraits with_argmax{.width = sizeof(Key), .argmax = true};
  if constexpr (kIsCommon<Key>) {
    add_kernel(list, kPoolPixels, with_argmax, pool_pixels_with_argmax<Key, 4, 9>);
  } else {
    add_kernel(list, kPoolPixels, with_argmax, pool_pixels_with_argmax<Key>);
  }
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
void rf::kernels::add_small_pixel_kernels(int64_t target, KernelList& list) {
  RF_FOR_TARGET(target, add_all)(list);
}
#endif
