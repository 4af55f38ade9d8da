// How each float type widens to its accumulators, and how they round back: to nearest even, with
// subnormals kept and every NaN made the positive quiet one. The elements of a vector may be spread
// over the accumulators in any order that narrow() undoes. For a narrow float, lane i of the first
// accumulator is the element at byte i * kSpacing.
#if defined(RF_KERNELS_FLOAT_FORMATS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RF_KERNELS_FLOAT_FORMATS_INL
#undef RF_KERNELS_FLOAT_FORMATS_INL
#else
#define RF_KERNELS_FLOAT_FORMATS_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>

#include "kernels/float_layouts.hpp"
#include "kernels/simd/windows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {

template <typename Real, FloatLayout Layout>
struct NativeFormat {
  static constexpr size_t kElementSize = sizeof(Real);
  using Accumulator = Real;
  using Wide = std::array<Vec<Real>, 1>;

  HWY_INLINE static Wide widen(Bytes elements) { return {as<Real>(elements)}; }

  HWY_INLINE static Bytes narrow(const Wide& wide) {
    const auto quiet_nan = as<Real>(splat<hwy::MakeUnsigned<Real>>(Layout.quiet_nan()));
    return as<uint8_t>(hn::IfThenElse(hn::IsNaN(wide[0]), quiet_nan, wide[0]));
  }
};

using F32Format = NativeFormat<float, kF32Layout>;
using F64Format = NativeFormat<double, kF64Layout>;

// Lane is the signed integer of the float's width.
template <FloatLayout Layout, typename Lane>
HWY_INLINE auto is_nan(Vec<Lane> bits) {
  const auto code = hn::And(bits, splat<Lane>(Layout.sign_bit() - 1));
  return hn::Gt(code, splat<Lane>(Layout.largest_number()));
}

// Puts the quiet NaN into each lane of result whose lane in probe is any NaN.
template <FloatLayout Layout, typename Lane>
HWY_INLINE Vec<Lane> quiet_where_nan(Vec<Lane> probe, Vec<Lane> result) {
  return hn::IfThenElse(is_nan<Layout, Lane>(probe), splat<Lane>(Layout.quiet_nan()), result);
}

// A bf16 is the top half of an f32, so even and odd elements widen by a shift and a mask.
struct Bf16Format {
  static constexpr size_t kElementSize = 2;
  static constexpr size_t kSpacing = 4;
  using Accumulator = float;
  using Wide = std::array<Vec<float>, 2>;

  HWY_INLINE static Wide widen(Bytes elements) {
    const auto pairs = as<uint32_t>(elements);
    return {as<float>(hn::ShiftLeft<16>(pairs)),
            as<float>(hn::And(pairs, splat<uint32_t>(0xFFFF0000)))};
  }

  // Rounds in 16-bit lanes, so that each operation serves both accumulators.
  HWY_INLINE static Bytes narrow(const Wide& wide) {
    const auto even = as<uint32_t>(wide[0]);
    const auto odd = as<uint32_t>(wide[1]);
    const auto kept = hn::OddEven(as<uint16_t>(odd), as<uint16_t>(hn::ShiftRight<16>(even)));
    const auto dropped = hn::OddEven(as<uint16_t>(hn::ShiftLeft<16>(odd)), as<uint16_t>(even));
    // Dropped bits from 0x8000 round up an odd value, and from 0x8001 an even one.
    const auto is_even = hn::AndNot(kept, splat<uint16_t>(1));
    const auto rounded = hn::Add(kept, hn::ShiftRight<15>(hn::SaturatedSub(dropped, is_even)));
    // Every NaN here is a widened bf16 or is quiet, so its kept half is a NaN too.
    return as<uint8_t>(
        quiet_where_nan<kBf16Layout, int16_t>(as<int16_t>(kept), as<int16_t>(rounded)));
  }
};

inline constexpr int kF32Fraction = kF32Layout.fraction_bits;

// The bits of the f32 that equals a normal code of Layout.
template <FloatLayout Layout>
constexpr int32_t f32_bits_of(uint64_t code) {
  return static_cast<int32_t>(code << (kF32Fraction - Layout.fraction_bits)) +
         ((kF32Layout.bias() - Layout.bias()) << kF32Fraction);
}

// Rounds to the codes of a narrow float. Finite values stop at the code Ceiling.
template <FloatLayout Layout, uint64_t Ceiling>
HWY_INLINE Vec<int32_t> round_to_codes(Vec<float> value) {
  constexpr int kDroppedBits = kF32Fraction - Layout.fraction_bits;
  const auto infinity = splat<int32_t>(kF32Layout.largest_number());
  const auto smallest_normal = splat<int32_t>(f32_bits_of<Layout>(1U << Layout.fraction_bits));
  const auto magnitude = as<int32_t>(hn::Abs(value));
  const auto clamped = hn::Min(magnitude, splat<int32_t>(f32_bits_of<Layout>(Ceiling)));

  // Adding a power of two whose last place is the narrow type's makes the processor do the
  // rounding.
  const auto binade = hn::Max(hn::And(clamped, infinity), smallest_normal);
  const auto rounder = hn::Add(binade, splat<int32_t>(kDroppedBits << kF32Fraction));
  const auto steps = hn::Sub(as<int32_t>(hn::Add(as<float>(clamped), as<float>(rounder))), rounder);
  auto code = hn::Add(steps, hn::ShiftRight<kDroppedBits>(hn::Sub(binade, smallest_normal)));

  if constexpr (Ceiling != Layout.largest_number()) {
    code =
        hn::IfThenElse(hn::Eq(magnitude, infinity), splat<int32_t>(Layout.largest_number()), code);
  }
  const auto sign =
      hn::And(hn::BroadcastSignBit(as<int32_t>(value)), splat<int32_t>(Layout.sign_bit()));
  return hn::IfThenElse(hn::Gt(magnitude, infinity), splat<int32_t>(Layout.quiet_nan()),
                        hn::Or(code, sign));
}

// Highway's stand-in for missing f16 instructions mishandles infinity, NaN and rounding.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || (HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64)

struct F16Format {
  static constexpr size_t kElementSize = 2;
  static constexpr size_t kSpacing = 2;
  using Accumulator = float;
  using Wide = std::array<Vec<float>, 2>;
  using HalfBytes = hn::Half<Tag<uint8_t>>;
  using HalfF16 = hn::Rebind<hwy::float16_t, Tag<float>>;

  HWY_INLINE static Wide widen(Bytes elements) {
    return {
        hn::PromoteTo(Tag<float>(), hn::BitCast(HalfF16(), hn::LowerHalf(HalfBytes(), elements))),
        hn::PromoteTo(Tag<float>(), hn::BitCast(HalfF16(), hn::UpperHalf(HalfBytes(), elements)))};
  }

  // Packs two vectors of 16-bit codes in the order of the elements.
  HWY_INLINE static Vec<uint16_t> join(Vec<int32_t> first, Vec<int32_t> second) {
    const hn::Half<Tag<uint16_t>> half;
    return hn::Combine(Tag<uint16_t>(), hn::DemoteTo(half, second), hn::DemoteTo(half, first));
  }

  HWY_INLINE static Bytes narrow(const Wide& wide) {
    const auto rounded = as<int16_t>(
        hn::Combine(Tag<uint8_t>(), hn::BitCast(HalfBytes(), hn::DemoteTo(HalfF16(), wide[1])),
                    hn::BitCast(HalfBytes(), hn::DemoteTo(HalfF16(), wide[0]))));
    return as<uint8_t>(quiet_where_nan<kF16Layout, int16_t>(rounded, rounded));
  }
};

#else

struct F16Format {
  static constexpr size_t kElementSize = 2;
  static constexpr size_t kSpacing = 4;
  using Accumulator = float;
  using Wide = std::array<Vec<float>, 2>;

  HWY_INLINE static Wide widen(Bytes elements) {
    const auto pairs = as<int32_t>(elements);
    return {widen_top_half(hn::ShiftLeft<16>(pairs)), widen_top_half(pairs)};
  }

  // Packs two vectors of 16-bit codes in the order of the elements.
  HWY_INLINE static Vec<uint16_t> join(Vec<int32_t> first, Vec<int32_t> second) {
    return as<uint16_t>(hn::Or(first, hn::ShiftLeft<16>(second)));
  }

  HWY_INLINE static Bytes narrow(const Wide& wide) {
    constexpr uint64_t kInfinity = kF16Layout.largest_number();
    return as<uint8_t>(join(round_to_codes<kF16Layout, kInfinity>(wide[0]),
                            round_to_codes<kF16Layout, kInfinity>(wide[1])));
  }

 private:
  // No step makes a subnormal f32, on which some processors are a hundred times slower.
  HWY_INLINE static Vec<float> widen_top_half(Vec<int32_t> pairs) {
    constexpr int kFraction = kF16Layout.fraction_bits;
    const auto code = hn::And(hn::ShiftRight<16>(pairs), splat<int32_t>(kF16Layout.sign_bit() - 1));
    const auto normal = hn::Add(hn::ShiftLeft<kF32Fraction - kFraction>(code),
                                splat<int32_t>(f32_bits_of<kF16Layout>(0)));
    const auto subnormal = hn::Mul(hn::ConvertTo(Tag<float>(), code), splat<float>(0x1p-24));
    const auto finite = hn::IfThenElse(hn::Lt(code, splat<int32_t>(1 << kFraction)),
                                       as<int32_t>(subnormal), normal);
    const auto special =
        hn::IfThenElseZero(hn::Gt(code, splat<int32_t>(kF16Layout.largest_finite())),
                           splat<int32_t>(kF32Layout.largest_number()));
    return hn::CopySignToAbs(as<float>(hn::Or(finite, special)), as<float>(pairs));
  }
};

#endif

// Both 8-bit floats widen by way of f16, even and odd elements apart.
template <FloatLayout Layout>
struct F8Format {
  static constexpr size_t kElementSize = 1;
  static constexpr size_t kSpacing = F16Format::kSpacing;
  using Accumulator = float;
  using Wide = std::array<Vec<float>, 4>;

  HWY_INLINE static Wide widen(Bytes elements) {
    const auto pairs = as<int16_t>(elements);
    const auto even = widen_top_byte(hn::ShiftLeft<8>(pairs));
    const auto odd = widen_top_byte(hn::And(pairs, splat<int16_t>(0xFF00)));
    return {even[0], even[1], odd[0], odd[1]};
  }

  HWY_INLINE static Bytes narrow(const Wide& wide) {
    return as<uint8_t>(
        F16Format::join(narrow_pairs(wide[0], wide[2]), narrow_pairs(wide[1], wide[3])));
  }

 private:
  HWY_INLINE static F16Format::Wide widen_top_byte(Vec<int16_t> top) {
    if constexpr (Layout.exponent_bits == kF16Layout.exponent_bits) {
      return F16Format::widen(as<uint8_t>(top));
    } else {
      // With a zero inserted above its exponent, an e4m3 is the f16 of 1/256 of its value. One more
      // step carries into that zero only from NaN, and setting it there makes an f16 NaN.
      const auto shifted = hn::And(hn::ShiftRight<1>(top), splat<int16_t>(0xBF80));
      const auto carry = hn::And(hn::Add(shifted, splat<int16_t>(0x80)), splat<int16_t>(0x4000));
      const auto scaled = F16Format::widen(as<uint8_t>(hn::Or(shifted, carry)));
      return {hn::Mul(scaled[0], splat<float>(256)), hn::Mul(scaled[1], splat<float>(256))};
    }
  }

  HWY_INLINE static Vec<int32_t> narrow_pairs(Vec<float> even, Vec<float> odd) {
    constexpr uint64_t kCeiling = Layout.largest_finite();
    return hn::Or(round_to_codes<Layout, kCeiling>(even),
                  hn::ShiftLeft<8>(round_to_codes<Layout, kCeiling>(odd)));
  }
};

}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
