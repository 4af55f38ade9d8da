// Converts between narrow floats and one vector of f32 that keeps the order of the elements.
#if defined(RF_KERNELS_IN_ORDER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RF_KERNELS_IN_ORDER_INL
#undef RF_KERNELS_IN_ORDER_INL
#else
#define RF_KERNELS_IN_ORDER_INL
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

#include "kernels/simd/float_formats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {

// A vector that may be shorter than a whole one, at any address.
template <typename Lanes>
HWY_INLINE hn::Vec<Lanes> load_lanes(Lanes lanes, const std::byte* from) {
  return hn::BitCast(lanes, hn::LoadU(hn::Repartition<uint8_t, Lanes>(), lanes_at(from, 0)));
}

template <typename Lanes>
HWY_INLINE void store_lanes(hn::Vec<Lanes> vector, Lanes /*lanes*/, std::byte* to) {
  const hn::Repartition<uint8_t, Lanes> bytes;
  hn::StoreU(hn::BitCast(bytes, vector), bytes, lanes_at(to, 0));
}

template <typename Format>
class InOrder {
 public:
  using Codes = hn::Rebind<hwy::UnsignedFromSize<Format::kElementSize>, Tag<float>>;

  HWY_INLINE static Vec<float> widen(hn::Vec<Codes> codes) {
    const auto spaced = hn::BitCast(SpacedBytes(), space_out(codes));
    if constexpr (Format::kSpacing == sizeof(float)) {
      return Format::widen(spaced)[0];
    } else {
      return Format::widen(hn::ZeroExtendVector(Tag<uint8_t>(), spaced))[0];
    }
  }

  HWY_INLINE static hn::Vec<Codes> narrow(Vec<float> floats) {
    typename Format::Wide wide;
    HWY_UNROLL(4)
    for (auto& accumulator : wide) accumulator = floats;
    hn::Vec<Spaced> spaced;
    if constexpr (Format::kSpacing == sizeof(float)) {
      spaced = hn::BitCast(Spaced(), Format::narrow(wide));
    } else {
      spaced = hn::BitCast(Spaced(), hn::LowerHalf(SpacedBytes(), Format::narrow(wide)));
    }
    if constexpr (Format::kSpacing == Format::kElementSize) {
      return spaced;
    } else {
      return hn::TruncateTo(Codes(), spaced);
    }
  }

 private:
  using Spaced = hn::Rebind<hwy::UnsignedFromSize<Format::kSpacing>, Tag<float>>;
  using SpacedBytes = hn::Repartition<uint8_t, Spaced>;

  HWY_INLINE static hn::Vec<Spaced> space_out(hn::Vec<Codes> codes) {
    if constexpr (Format::kSpacing == Format::kElementSize) {
      return codes;
    } else {
      return hn::PromoteTo(Spaced(), codes);
    }
  }
};

}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
