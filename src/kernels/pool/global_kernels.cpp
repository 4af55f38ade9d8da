// Maxima of whole planes.
#include <algorithm>
#include <cstring>

#include "kernels/pool/direct_routines.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pool/global_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/pool/keys-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

template <typename D>
HWY_INLINE hn::TFromD<D> largest_lane(D /*tag*/, hn::Vec<D> keys) {
  if constexpr (kLanesOf<D> == 1) {
    return hn::GetLane(keys);
  } else {
    const hn::Half<D> half;
    return largest_lane(half, hn::Max(hn::LowerHalf(half, keys), hn::UpperHalf(half, keys)));
  }
}

// Of at least one vector of elements.
template <typename D>
HWY_INLINE hn::TFromD<D> largest_key(const KeyCodec<D>& codec, const std::byte* x, int64_t bytes) {
  constexpr int64_t kBytes = kLanesOf<D> * sizeof(hn::TFromD<D>);
  auto best = KeyCodec<D>::lowest();
  for_each_piece(bytes, kBytes, [&](int64_t at) RF_INLINED {
    __builtin_prefetch(x + at + kPrefetchBytes);
    best = hn::Max(best, codec.load(x + at));
  });
  return largest_lane(D(), codec.level(best));
}

// The position of the first element with this key. There is one.
template <typename D>
HWY_INLINE int64_t find_key(const KeyCodec<D>& codec, const std::byte* x, int64_t length,
                            hn::TFromD<D> key) {
  for (int64_t next = 0;; next += kLanesOf<D>) {
    const int64_t start = std::min(next, length - kLanesOf<D>);
    const auto keys = codec.level(codec.load(x + (start * sizeof key)));
    const intptr_t lane = hn::FindFirstTrue(D(), hn::Eq(keys, hn::Set(D(), key)));
    if (lane >= 0) return start + lane;
  }
}

// An argmax notes the first block that has the maximum, and searches only that one again.
template <typename Key, bool Argmax>
void reduce_runs(const KeyRule& rule, Runs runs, PoolOutputs outputs) {
  constexpr int64_t kWidth = sizeof(Key);
  const int64_t block = Argmax ? std::min<int64_t>(runs.length, kKiB / kWidth) : runs.length;
  const hn::CappedTag<Key, 1> single;
  const KeyCodec<hn::CappedTag<Key, 1>> single_codec(rule);
  with_fitting_tag<Key>(runs.length, [&](auto tag) RF_INLINED {
    const KeyCodec<decltype(tag)> codec(rule);
    for (int64_t run = 0; run < runs.count; ++run) {
      const std::byte* x = runs.first + (run * runs.stride);
      Key best = hwy::LimitsMin<Key>();
      int64_t position = 0;
      for (int64_t next = 0; next < runs.length; next += block) {
        const int64_t start = std::min(next, runs.length - block);
        const Key key = largest_key(codec, x + (start * kWidth), block * kWidth);
        position = key > best ? start : position;
        best = std::max(best, key);
      }
      store_lanes(single_codec.decode(hn::Set(single, best)), single,
                  outputs.out + (run * outputs.out_stride));
      if constexpr (Argmax) {
        position += find_key(codec, x + (position * kWidth), block, best);
        std::memcpy(outputs.argmax + (run * outputs.argmax_stride), &position, sizeof position);
      }
    }
  });
}

template <typename Key>
void merge_runs(const KeyRule& rule, Runs runs, std::byte* keys, bool keeps) {
  constexpr int64_t kTogether = 4;
  const int64_t bytes = runs.length * int64_t{sizeof(Key)};
  const int64_t ahead = std::max(kPrefetchBytes, kTogether * runs.stride);
  if (!keeps) fill_lowest<Key>(keys, 1, 0, bytes);
  with_fitting_tag<Key>(runs.length, [&](auto tag) RF_INLINED {
    const KeyCodec<decltype(tag)> codec(rule);
    for (int64_t run = 0; run < runs.count; run += kTogether) {
      const std::byte* first = runs.first + (run * runs.stride);
      const int64_t last = runs.count - 1 - run;
      for_each_piece(bytes, kLanesOf<decltype(tag)> * sizeof(Key), [&](int64_t at) RF_INLINED {
        auto best = load_lanes(tag, keys + at);
        HWY_UNROLL(4)
        for (int64_t k = 0; k < kTogether; ++k) {
          const std::byte* elements = first + (std::min(k, last) * runs.stride) + at;
          __builtin_prefetch(elements + ahead);
          best = hn::Max(best, codec.load(elements));
        }
        store_lanes(best, tag, keys + at);
      });
    }
  });
}

template <typename Key>
void add_for(KernelList& list) {
  add_kernel(list, kReduceRuns, {.width = sizeof(Key)}, reduce_runs<Key, false>);
  add_kernel(list, kReduceRuns, {.width = sizeof(Key), .argmax = true}, reduce_runs<Key, true>);
  add_kernel(list, kMergeRuns, {.width = sizeof(Key)}, merge_runs<Key>);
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
void rf::kernels::add_global_kernels(int64_t target, KernelList& list) {
  RF_FOR_TARGET(target, add_all)(list);
}
#endif
