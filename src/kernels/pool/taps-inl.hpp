// What the kernels for small windows share.
#if defined(RF_KERNELS_POOL_TAPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RF_KERNELS_POOL_TAPS_INL
#undef RF_KERNELS_POOL_TAPS_INL
#else
#define RF_KERNELS_POOL_TAPS_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <type_traits>

#include "kernels/pool/direct_routines.hpp"
#include "kernels/pool/keys-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {

using Offsets = std::array<int64_t, kMostSmallTaps>;

// address is a multiple of kBlockBytes.
template <typename D>
HWY_INLINE void stream_lanes(hn::Vec<D> vector, D tag, std::byte* address) {
  constexpr int64_t kBytes = kBytesOf<D>;
  if constexpr (kBytes > int64_t{kBlockBytes}) {
    if (reinterpret_cast<uintptr_t>(address) % kBytes != 0) {
      const hn::Half<D> half;
      stream_lanes(hn::LowerHalf(half, vector), half, address);
      return stream_lanes(hn::UpperHalf(half, vector), half, address + (kBytes / 2));
    }
  }
  return hn::Stream(vector, tag, reinterpret_cast<hn::TFromD<D>*>(address));
}

// Whether runs of these bytes, a stride apart, can be written without the cache.
template <typename D>
HWY_INLINE bool can_stream(D /*tag*/, const std::byte* first, int64_t stride, int64_t bytes) {
  return bytes % kBytesOf<D> == 0 &&
         (reinterpret_cast<uintptr_t>(first) | stride) % kBlockBytes == 0;
}

template <typename D>
HWY_INLINE void write_lanes(hn::Vec<D> vector, D tag, std::byte* address, bool streams) {
  if (streams) {
    stream_lanes(vector, tag, address);
  } else {
    store_lanes(vector, tag, address);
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
template <bool Floats, typename D, typename Held, typename Count>
HWY_INLINE hn::Vec<D> largest_key(const KeyCodec<D>& codec, const std::byte* x, const Held& offsets,
                                  Count taps) {
  const auto key_at = [&](const std::byte* address) RF_INLINED {
    return Floats ? codec.load(address) : codec.encode_integers(load_lanes(D(), address));
  };
  auto best = key_at(x);
  for_each_later_tap(
      taps, [&](int64_t tap) RF_INLINED { best = hn::Max(best, key_at(x + offsets[tap])); });
  return best;
}

}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
