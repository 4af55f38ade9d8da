// A conversion takes one vector of partial results at a time:
//
//   kInputSize, kOutputSize        the bytes of one element on each side
//   kCount                         the elements in one step
//   step(input, output, args)      converts them
#include "kernels/simd/conversion_kernels.hpp"

#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/conversion_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "kernels/simd/in_order-inl.hpp"
#include "kernels/simd/products-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

// A ConvertKernel, for elements that are Components numbers each.
template <typename Conversion, size_t Components = 1>
HWY_FLATTEN void convert(const ConvertArgs& shared_args) {
  // For all that the compiler knows, a store to the output could change the caller's copy.
  const ConvertArgs args = shared_args;
  const std::byte* input = args.input;
  std::byte* output = args.output;
  size_t rest = args.count * Components;
  for (; rest >= Conversion::kCount; rest -= Conversion::kCount) {
    Conversion::step(input, output, args);
    input += Conversion::kCount * Conversion::kInputSize;
    output += Conversion::kCount * Conversion::kOutputSize;
  }
  if (rest == 0) return;
  std::array<std::byte, kVectorSize> padded{};
  std::memcpy(padded.data(), input, rest * Conversion::kInputSize);
  Conversion::step(padded.data(), padded.data(), args);
  std::memcpy(output, padded.data(), rest * Conversion::kOutputSize);
}

template <size_t ElementSize, typename Partial>
struct Widening {
  static constexpr size_t kInputSize = ElementSize;
  static constexpr size_t kOutputSize = sizeof(Partial);
  static constexpr size_t kCount = kVectorSize / sizeof(Partial);
};

template <size_t ElementSize, typename Partial>
struct Narrowing {
  static constexpr size_t kInputSize = sizeof(Partial);
  static constexpr size_t kOutputSize = ElementSize;
  static constexpr size_t kCount = kVectorSize / sizeof(Partial);
};

template <typename Format>
constexpr bool kIsNarrow = Format::kElementSize < sizeof(typename Format::Accumulator);

template <typename Format, bool Scales>
struct WidenFloat : Widening<Format::kElementSize, typename Format::Accumulator> {
  using Real = Format::Accumulator;

  HWY_INLINE static void step(const std::byte* input, std::byte* output, const ConvertArgs& args) {
    Vec<Real> wide;
    if constexpr (kIsNarrow<Format>) {
      wide = InOrder<Format>::widen(load_lanes(typename InOrder<Format>::Codes(), input));
    } else {
      wide = load_lanes(Tag<Real>(), input);
    }
    if constexpr (Scales) wide = hn::Mul(wide, splat_from<Real>(&args.scale));
    store_lanes(wide, Tag<Real>(), output);
  }
};

template <typename Format, bool Divides>
struct NarrowFloat : Narrowing<Format::kElementSize, typename Format::Accumulator> {
  using Real = Format::Accumulator;

  HWY_INLINE static void step(const std::byte* input, std::byte* output, const ConvertArgs& args) {
    auto wide = load_lanes(Tag<Real>(), input);
    if constexpr (Divides) wide = hn::Div(wide, splat<Real>(static_cast<int32_t>(args.terms)));
    if constexpr (kIsNarrow<Format>) {
      store_lanes(InOrder<Format>::narrow(wide), typename InOrder<Format>::Codes(), output);
    } else {
      store_lanes(Format::narrow({wide}), Tag<uint8_t>(), output);
    }
  }
};

template <typename Lane>
struct ScaleInteger : Widening<sizeof(Lane), Lane> {
  HWY_INLINE static void step(const std::byte* input, std::byte* output, const ConvertArgs& args) {
    const auto scale = splat<Lane>(std::bit_cast<uint64_t>(args.scale));
    store_lanes(multiply<Lane>(load_lanes(Tag<Lane>(), input), scale), Tag<Lane>(), output);
  }
};

template <typename Element>
struct WidenInteger : Widening<sizeof(Element), uint64_t> {
  using Half = std::conditional_t<std::is_signed_v<Element>, int32_t, uint32_t>;
  using Sum = hwy::MakeWide<Half>;

  HWY_INLINE static void step(const std::byte* input, std::byte* output,
                              const ConvertArgs& /*args*/) {
    const auto elements = load_lanes(hn::Rebind<Element, Tag<Sum>>(), input);
    if constexpr (sizeof(Element) == sizeof(Half)) {
      store_lanes(hn::PromoteTo(Tag<Sum>(), elements), Tag<Sum>(), output);
    } else {
      const auto halves = hn::PromoteTo(hn::Rebind<Half, Tag<Sum>>(), elements);
      store_lanes(hn::PromoteTo(Tag<Sum>(), halves), Tag<Sum>(), output);
    }
  }
};

// A sum of elements narrower than 64 bits fits the fraction of an f64, and its quotient cannot
// round up to the next integer. Signed and unsigned elements are served alike.
template <typename Lane>
struct DivideShortSum : Narrowing<sizeof(Lane), int64_t> {
  HWY_INLINE static void step(const std::byte* input, std::byte* output, const ConvertArgs& args) {
    // Around this number the fraction's bits count in ones, as those of an integer do.
    const auto origin = splat<double>(0x1.8p52);
    const auto moved = hn::Add(load_lanes(Tag<int64_t>(), input), as<int64_t>(origin));
    const auto sum = hn::Sub(as<double>(moved), origin);
    const auto mean = hn::Trunc(hn::Div(sum, splat<double>(static_cast<int32_t>(args.terms))));
    const hn::Rebind<Lane, Tag<double>> elements;
    store_lanes(hn::TruncateTo(elements, as<uint64_t>(hn::Add(mean, origin))), elements, output);
  }
};

// No instruction set divides 64-bit lanes.
template <typename Element>
void divide_long_sums(const ConvertArgs& args) {
  for (size_t offset = 0; offset < args.count * sizeof(Element); offset += sizeof(Element)) {
    Element sum;
    std::memcpy(&sum, args.input + offset, sizeof sum);
    sum /= static_cast<Element>(args.terms);
    std::memcpy(args.output + offset, &sum, sizeof sum);
  }
}

template <typename Format>
Conversions find_float(rf_op op) {
  Conversions found;
  if constexpr (kIsNarrow<Format>) {
    if (op != RF_SUM && op != RF_PROD && op != RF_AVG && op != RF_PREMUL_SUM) return {};
    found = {convert<WidenFloat<Format, false>>, convert<NarrowFloat<Format, false>>};
  }
  if (op == RF_PREMUL_SUM) found.widen = convert<WidenFloat<Format, true>>;
  if (op == RF_AVG) found.narrow = convert<NarrowFloat<Format, true>>;
  return found;
}

template <typename Format>
Conversions find_complex(rf_op op) {
  return {.narrow = op == RF_AVG ? convert<NarrowFloat<Format, true>, 2> : nullptr};
}

template <typename Element>
Conversions find_integer(rf_op op) {
  using Lane = std::make_unsigned_t<Element>;
  if (op == RF_PREMUL_SUM) return {.widen = convert<ScaleInteger<Lane>>};
  if (op != RF_AVG) return {};
  if constexpr (sizeof(Element) == sizeof(uint64_t)) {
    return {.narrow = divide_long_sums<Element>};
  } else {
    return {convert<WidenInteger<Element>>, convert<DivideShortSum<Lane>>};
  }
}

Conversions find(rf_dtype dtype, rf_op op) {
  switch (dtype) {
    case RF_I8:
      return find_integer<int8_t>(op);
    case RF_U8:
      return find_integer<uint8_t>(op);
    case RF_I16:
      return find_integer<int16_t>(op);
    case RF_U16:
      return find_integer<uint16_t>(op);
    case RF_I32:
      return find_integer<int32_t>(op);
    case RF_U32:
      return find_integer<uint32_t>(op);
    case RF_I64:
      return find_integer<int64_t>(op);
    case RF_U64:
      return find_integer<uint64_t>(op);
    case RF_F64:
      return find_float<F64Format>(op);
    case RF_F32:
      return find_float<F32Format>(op);
    case RF_BF16:
      return find_float<Bf16Format>(op);
    case RF_F16:
      return find_float<F16Format>(op);
    case RF_F8E5M2:
      return find_float<F8Format<kF8E5M2Layout>>(op);
    case RF_F8E4M3FN:
      return find_float<F8Format<kF8E4M3FnLayout>>(op);
    case RF_COMPLEX64:
      return find_complex<F32Format>(op);
    case RF_COMPLEX128:
      return find_complex<F64Format>(op);
    default:
      return {};
  }
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
rf::kernels::Conversions rf::kernels::find_conversions(int64_t target, rf_dtype dtype, rf_op op) {
  return RF_FOR_TARGET(target, find)(dtype, op);
}
#endif
