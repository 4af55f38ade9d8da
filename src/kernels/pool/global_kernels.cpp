// Maxima of whole planes.
#include <algorithm>
#include <array>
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

// This many runs go together, since several streams are read faster than one.
constexpr int64_t kTogether = 4;

template <typename D>
HWY_INLINE auto largest_lane(D /*tag*/, hn::Vec<D> keys) {
  if constexpr (kLanesOf<D> == 1) {
    return keys;
  } else {
    const hn::Half<D> half;
    return largest_lane(half, hn::Max(hn::LowerHalf(half, keys), hn::UpperHalf(half, keys)));
  }
}

// Of at least one vector of elements, in one lane.
template <typename D>
HWY_INLINE auto largest_key(const KeyCodec<D>& codec, const std::byte* x, int64_t bytes) {
  auto best = KeyCodec<D>::lowest();
  for_each_piece(bytes, kBytesOf<D>,
                 [&](int64_t at) RF_INLINED { best = hn::Max(best, codec.load(x + at)); });
  return largest_lane(D(), best);
}

template <typename Key>
void reduce_runs(const KeyRule& rule, Runs runs, PoolOutputs outputs) {
  const int64_t bytes = runs.length * int64_t{sizeof(Key)};
  const KeyCodec<SingleTag<Key>> single(rule);
  const auto write = [&](int64_t run, auto key) RF_INLINED {
    store_lanes(single.decode(key), SingleTag<Key>(), outputs.out + (run * outputs.out_stride));
  };
  const int64_t apart = bytes < kBytesOf<Tag<Key>> ? 0 : runs.count / kTogether;
  const KeyCodec<Tag<Key>> whole(rule);
  for (int64_t run = 0; run < apart; ++run) {
    const std::byte* x = runs.first + (run * runs.stride);
    std::array<Vec<Key>, kTogether> best;
    HWY_UNROLL(4)
    for (auto& keys : best) keys = whole.lowest();
    for_each_piece(bytes, kVectorSize, [&](int64_t at) RF_INLINED {
      HWY_UNROLL(4)
      for (int64_t k = 0; k < kTogether; ++k) {
        best[k] = hn::Max(best[k], whole.load(x + at + (k * apart * runs.stride)));
      }
    });
    HWY_UNROLL(4)
    for (int64_t k = 0; k < kTogether; ++k)
      write(run + (k * apart), largest_lane(Tag<Key>(), best[k]));
  }
  with_fitting_tag<Key>(runs.length, [&](auto tag) RF_INLINED {
    const KeyCodec<decltype(tag)> codec(rule);
    for (int64_t run = kTogether * apart; run < runs.count; ++run) {
      write(run, largest_key(codec, runs.first + (run * runs.stride), bytes));
    }
  });
}

// The position of the first element with this key. There is one, and length fits in a key. A search
// that stopped early would lose more to its mispredicted end.
template <typename D>
HWY_INLINE int64_t find_key(const KeyCodec<D>& codec, const std::byte* x, int64_t length,
                            hn::TFromD<D> key) {
  using Key = hn::TFromD<D>;
  const D tag;
  auto most_left = hn::Zero(tag);
  for_each_piece(length, kLanesOf<D>, [&](int64_t start) RF_INLINED {
    const auto keys = codec.level(codec.load(x + (start * sizeof key)));
    const auto left = hn::Sub(hn::Set(tag, static_cast<Key>(length - start)), hn::Iota(tag, 0));
    most_left = hn::Max(most_left, hn::IfThenElseZero(hn::Eq(keys, hn::Set(tag, key)), left));
  });
  return length - hn::GetLane(largest_lane(tag, most_left));
}

// Notes the first block that has the maximum, and searches only that one again.
template <typename Key>
void reduce_runs_with_argmax(const KeyRule& rule, Runs runs, PoolOutputs outputs) {
  constexpr int64_t kWidth = sizeof(Key);
  constexpr int64_t kLongestBlock = std::min<int64_t>(kKiB / kWidth, hwy::LimitsMax<Key>());
  const int64_t block = std::min(runs.length, kLongestBlock);
  const SingleTag<Key> single;
  const KeyCodec<SingleTag<Key>> single_codec(rule);
  with_fitting_tag<Key>(runs.length, [&](auto tag) RF_INLINED {
    const KeyCodec<decltype(tag)> codec(rule);
    for (int64_t run = 0; run < runs.count; ++run) {
      const std::byte* x = runs.first + (run * runs.stride);
      Key best = hwy::LimitsMin<Key>();
      int64_t position = 0;
      for (int64_t next = 0; next < runs.length; next += block) {
        const int64_t start = std::min(next, runs.length - block);
        const Key key = hn::GetLane(
            single_codec.level(largest_key(codec, x + (start * kWidth), block * kWidth)));
        position = key > best ? start : position;
        best = std::max(best, key);
      }
      store_lanes(single_codec.decode(hn::Set(single, best)), single,
                  outputs.out + (run * outputs.out_stride));
      position += find_key(codec, x + (position * kWidth), block, best);
      std::memcpy(outputs.argmax + (run * outputs.argmax_stride), &position, sizeof position);
    }
  });
}

template <typename Key>
void merge_runs(const KeyRule& rule, Runs runs, std::byte* keys, bool keeps) {
  const int64_t bytes = runs.length * int64_t{sizeof(Key)};
  const int64_t apart = (runs.count + kTogether - 1) / kTogether;
  if (!keeps) fill_lowest<Key>(keys, 1, 0, bytes);
  with_fitting_tag<Key>(runs.length, [&](auto tag) RF_INLINED {
    const KeyCodec<decltype(tag)> codec(rule);
    for (int64_t run = 0; run < apart; ++run) {
      for_each_piece(bytes, kBytesOf<decltype(tag)>, [&](int64_t at) RF_INLINED {
        auto best = load_lanes(tag, keys + at);
        HWY_UNROLL(4)
        for (int64_t k = 0; k < kTogether; ++k) {
          const int64_t taken = std::min(run + (k * apart), runs.count - 1);
          const std::byte* elements = runs.first + (taken * runs.stride) + at;
          __builtin_prefetch(elements + kPrefetchBytes);
          best = hn::Max(best, codec.load(elements));
        }
        store_lanes(best, tag, keys + at);
      });
    }
  });
}

// Raises keys to those of kTogether runs from the first, and notes which run did. Both have lanes
// of the tag D.
template <typename Key, typename D>
void raise_keys(const KeyRule& rule, Runs runs, int64_t first, std::byte* keys,
                std::byte* winners) {
  using Wide = hn::TFromD<D>;
  const D tag;
  const KeyCodec<hn::Rebind<Key, D>> codec(rule);
  for_each_piece(runs.length, kLanesOf<D>, [&](int64_t place) RF_INLINED {
    auto best = load_lanes(tag, keys + (place * sizeof(Wide)));
    auto winner = load_lanes(tag, winners + (place * sizeof(Wide)));
    HWY_UNROLL(4)
    for (int64_t k = 0; k < kTogether; ++k) {
      const int64_t run = std::min(first + k, runs.count - 1);
      const std::byte* elements = runs.first + (run * runs.stride) + (place * sizeof(Key));
      __builtin_prefetch(elements + (kTogether * runs.stride));
      const auto rivals = resize_keys<Wide>(codec.level(codec.load(elements)));
      winner = hn::IfThenElse(hn::Gt(rivals, best), hn::Set(tag, static_cast<Wide>(run)), winner);
      best = hn::Max(best, rivals);
    }
    store_lanes(best, tag, keys + (place * sizeof(Wide)));
    store_lanes(winner, tag, winners + (place * sizeof(Wide)));
  });
}

template <typename Key>
void locate_in_runs(const KeyRule& rule, Runs runs, PoolOutputs outputs, std::byte* scratch) {
  using Wide = WideKey<Key>;
  auto* keys = reinterpret_cast<Wide*>(scratch);
  Wide* winners = keys + runs.length;
  std::fill_n(keys, runs.length, hwy::LimitsMin<Key>());
  std::fill_n(winners, runs.length, 0);
  const auto raise = runs.length >= kLanesOf<Tag<Wide>> ? raise_keys<Key, Tag<Wide>>
                                                        : raise_keys<Key, SingleTag<Wide>>;
  for (int64_t run = 0; run < runs.count; run += kTogether) {
    raise(rule, runs, run, scratch, reinterpret_cast<std::byte*>(winners));
  }
  const SingleTag<Key> single;
  const KeyCodec<SingleTag<Key>> codec(rule);
  for (int64_t place = 0; place < runs.length; ++place) {
    store_lanes(codec.decode(hn::Set(single, static_cast<Key>(keys[place]))), single,
                outputs.out + (place * outputs.out_stride));
    const int64_t winner = winners[place];
    std::memcpy(outputs.argmax + (place * outputs.argmax_stride), &winner, sizeof winner);
  }
}

template <typename Key>
void add_for(KernelList& list) {
  add_kernel(list, kReduceRuns, {.width = sizeof(Key)}, reduce_runs<Key>);
  add_kernel(list, kReduceRuns, {.width = sizeof(Key), .argmax = true},
             reduce_runs_with_argmax<Key>);
  add_kernel(list, kMergeRuns, {.width = sizeof(Key)}, merge_runs<Key>);
  add_kernel(list, kLocateInRuns, {.width = sizeof(Key), .argmax = true}, locate_in_runs<Key>);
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
