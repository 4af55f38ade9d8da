// Vectors of keys, and loops over runs that are no multiple of a vector.
#if defined(RF_KERNELS_POOL_KEYS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RF_KERNELS_POOL_KEYS_INL
#undef RF_KERNELS_POOL_KEYS_INL
#else
#define RF_KERNELS_POOL_KEYS_INL
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/pool/keys.hpp"
#include "kernels/simd/windows-inl.hpp"

// For lambdas in inner loops, which must be inlined for their vectors to stay in registers.
#undef RF_INLINED
#define RF_INLINED HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {

// How far ahead of its reads a loop fetches from memory.
inline constexpr int64_t kPrefetchBytes = 1024;

template <typename D>
inline constexpr int64_t kLanesOf = hn::MaxLanes(D());
template <typename D>
inline constexpr int64_t kBytesOf = kLanesOf<D> * sizeof(hn::TFromD<D>);

template <typename D>
HWY_INLINE hn::Vec<D> load_lanes(D tag, const std::byte* address) {
  return hn::LoadU(tag, reinterpret_cast<const hn::TFromD<D>*>(address));
}

template <typename D>
HWY_INLINE void store_lanes(hn::Vec<D> vector, D tag, std::byte* address) {
  hn::StoreU(vector, tag, reinterpret_cast<hn::TFromD<D>*>(address));
}

// A KeyRule, held in vectors of the tag D.
template <typename D>
class KeyCodec {
 public:
  using Key = hn::TFromD<D>;
  using Vector = hn::Vec<D>;

  HWY_INLINE explicit KeyCodec(const KeyRule& rule)
      : flip_(set(rule.flip)),
        bias_(set(rule.bias)),
        top_(set(rule.top)),
        ceiling_(set(rule.top == hwy::LimitsMax<Key>() ? rule.top : rule.top + 1)),
        beyond_(set(rule.beyond)) {}

  [[nodiscard]] HWY_INLINE static Vector lowest() { return set(hwy::LimitsMin<Key>()); }

  [[nodiscard]] HWY_INLINE Vector encode(Vector bits) const {
    return hn::Sub(flip_negative(bits), bias_);
  }

  // Quicker, for a rule that flips nothing.
  [[nodiscard]] HWY_INLINE Vector encode_integers(Vector bits) const {
    return hn::Sub(bits, bias_);
  }

  [[nodiscard]] HWY_INLINE Vector load(const std::byte* elements) const {
    return encode(load_lanes(D(), elements));
  }

  // Gives equal elements equal keys, which only an argmax needs.
  [[nodiscard]] HWY_INLINE Vector level(Vector keys) const { return hn::Min(keys, ceiling_); }

  [[nodiscard]] HWY_INLINE Vector decode(Vector keys) const {
    return hn::IfThenElse(hn::Gt(keys, top_), beyond_, flip_negative(hn::Add(keys, bias_)));
  }

 private:
  HWY_INLINE static Vector set(int64_t value) { return hn::Set(D(), static_cast<Key>(value)); }

  [[nodiscard]] HWY_INLINE Vector flip_negative(Vector bits) const {
    return hn::Xor(bits, hn::IfThenElseZero(hn::Lt(bits, hn::Zero(D())), flip_));
  }

  Vector flip_;
  Vector bias_;
  Vector top_;
  Vector ceiling_;
  Vector beyond_;
};

// Keys of this width can share their comparisons with positions.
template <typename Key>
using WideKey = std::conditional_t<sizeof(Key) == sizeof(int64_t), int64_t, int32_t>;

// The same signed values, which must fit, in lanes of another width.
template <typename To, typename Vector>
HWY_INLINE auto resize_keys(Vector keys) {
  using D = hn::DFromV<Vector>;
  constexpr size_t kFrom = sizeof(hn::TFromD<D>);
  const hn::Rebind<To, D> tag;
  if constexpr (sizeof(To) == kFrom) {
    return keys;
  } else if constexpr (sizeof(To) == 8 && kFrom < 4) {
    return hn::PromoteTo(tag, resize_keys<int32_t>(keys));
  } else if constexpr (sizeof(To) > kFrom) {
    return hn::PromoteTo(tag, keys);
  } else if constexpr (kFrom == 8) {
    const auto bits = hn::BitCast(hn::RebindToUnsigned<D>(), keys);
    return hn::BitCast(tag, hn::TruncateTo(hn::Rebind<hwy::MakeUnsigned<To>, D>(), bits));
  } else {
    return hn::DemoteTo(tag, keys);
  }
}

inline constexpr size_t kBlockBytes = 16;
template <typename Key>
using BlockTag = hn::CappedTag<Key, kBlockBytes / sizeof(Key)>;
template <typename Key>
using SingleTag = hn::CappedTag<Key, 1>;

// Calls visit with a tag that has at most count lanes: a whole vector, a block, or one lane.
template <typename Key, typename Visit>
HWY_INLINE void with_fitting_tag(int64_t count, const Visit& visit) {
  if (count >= kLanesOf<Tag<Key>>) return visit(Tag<Key>());
  if constexpr (kVectorSize > kBlockBytes) {
    if (count >= kLanesOf<BlockTag<Key>>) return visit(BlockTag<Key>());
  }
  return visit(SingleTag<Key>());
}

// Calls visit with the start of each piece of a run, which is at least one piece long. The last
// piece overlaps the one before if it must, since taking a maximum twice does no harm.
template <typename Visit>
HWY_INLINE void for_each_piece(int64_t run, int64_t piece, const Visit& visit) {
  const int64_t last = run - piece;
  for (int64_t start = 0;; start = last) {
    do {
      visit(start);
      start += piece;
    } while (start <= last);
    if (start == run) return;
  }
}

// Calls visit with count, as a constant if it is among Counts.
template <int64_t... Counts, typename Visit>
HWY_INLINE void with_unrolled(int64_t count, const Visit& visit) {
  const bool unrolled =
      ((count == Counts && (visit(std::integral_constant<int64_t, Counts>()), true)) || ...);
  if (!unrolled) visit(count);
}

// Calls visit with 1 to count - 1.
template <typename Count, typename Visit>
HWY_INLINE void for_each_later_tap(Count count, const Visit& visit) {
  if constexpr (std::is_integral_v<Count>) {
    for (int64_t tap = 1; tap < count; ++tap) visit(tap);
  } else {
    constexpr int64_t kCount = Count::value;
    HWY_UNROLL(32)
    for (int64_t tap = 1; tap < kCount; ++tap) visit(tap);
  }
}

template <typename Lane>
HWY_NOINLINE void fill_lowest(std::byte* cells, int64_t rows, int64_t row_bytes, int64_t bytes) {
  with_fitting_tag<Lane>(bytes / int64_t{sizeof(Lane)}, [&](auto tag) RF_INLINED {
    const auto lowest = hn::Set(tag, hwy::LimitsMin<Lane>());
    for (int64_t row = 0; row < rows; ++row, cells += row_bytes) {
      for_each_piece(bytes, kBytesOf<decltype(tag)>,
                     [&](int64_t at) RF_INLINED { store_lanes(lowest, tag, cells + at); });
    }
  });
}

}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
