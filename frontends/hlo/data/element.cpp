#include "data/element.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace rf::hlo {
namespace {

// In the order of Element.
constexpr auto kElements = std::to_array<ElementInfo>({
    {"i1", "bool", Kind::kBool, 1, RF_BOOL},
    {"i8", "int8", Kind::kSigned, 8, RF_I8},
    {"i16", "int16", Kind::kSigned, 16, RF_I16},
    {"i32", "int32", Kind::kSigned, 32, RF_I32},
    {"i64", "int64", Kind::kSigned, 64, RF_I64},
    {"ui8", "uint8", Kind::kUnsigned, 8, RF_U8},
    {"ui16", "uint16", Kind::kUnsigned, 16, RF_U16},
    {"ui32", "uint32", Kind::kUnsigned, 32, RF_U32},
    {"ui64", "uint64", Kind::kUnsigned, 64, RF_U64},
    {"f32", "float32", Kind::kFloat, 32, RF_F32, 23, 127},
    {"f64", "float64", Kind::kFloat, 64, RF_F64, 52, 1023},
    {"complex<f32>", "complex64", Kind::kComplex, 64, RF_COMPLEX64},
    {"complex<f64>", "complex128", Kind::kComplex, 128, RF_COMPLEX128},
    {"i2", "int2", Kind::kSigned, 2},
    {"i4", "int4", Kind::kSigned, 4},
    {"ui2", "uint2", Kind::kUnsigned, 2},
    {"ui4", "uint4", Kind::kUnsigned, 4},
    {"f16", "float16", Kind::kFloat, 16, RF_F16, 10, 15},
    {"bf16", "bfloat16", Kind::kFloat, 16, RF_BF16, 7, 127},
    {"f8E5M2", "float8_e5m2", Kind::kFloat, 8, RF_F8E5M2, 2, 15},
    {"f8E4M3FN", "float8_e4m3fn", Kind::kFloat, 8, RF_F8E4M3FN, 3, 7, Specials::kLastIsNan},
    {"f8E4M3", "float8_e4m3", Kind::kFloat, 8, 0, 3, 7},
    {"f8E3M4", "float8_e3m4", Kind::kFloat, 8, 0, 4, 3},
    {"f8E5M2FNUZ", "float8_e5m2fnuz", Kind::kFloat, 8, 0, 2, 16, Specials::kMinusZeroIsNan},
    {"f8E4M3FNUZ", "float8_e4m3fnuz", Kind::kFloat, 8, 0, 3, 8, Specials::kMinusZeroIsNan},
    {"f8E4M3B11FNUZ", "float8_e4m3b11fnuz", Kind::kFloat, 8, 0, 3, 11, Specials::kMinusZeroIsNan},
    {"f8E8M0FNU", "float8_e8m0fnu", Kind::kFloat, 8, 0, 0, 127, Specials::kPowersOfTwo},
    {"f6E2M3FN", "float6_e2m3fn", Kind::kFloat, 6, 0, 3, 1, Specials::kNone},
    {"f6E3M2FN", "float6_e3m2fn", Kind::kFloat, 6, 0, 2, 3, Specials::kNone},
    {"f4E2M1FN", "float4_e2m1fn", Kind::kFloat, 4, 0, 1, 1, Specials::kNone},
});

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr uint32_t kPowersOfTwoNan = 255;

uint32_t sign_bit(const ElementInfo& format) { return 1U << (format.bits - 1); }

uint32_t largest_finite_code(const ElementInfo& format) {
  const uint32_t last = sign_bit(format) - 1;
  if (format.specials == Specials::kIeee) return last - (1U << format.fraction_bits);
  return format.specials == Specials::kLastIsNan ? last - 1 : last;
}

uint32_t encode_power_of_two(const ElementInfo& format, double value) {
  if (value == 0 && !std::signbit(value)) return 0;
  if (!(value > 0) || std::isinf(value)) return kPowersOfTwoNan;
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::clamp<int>(exponent - (fraction < 0.75 ? 1 : 0) + format.bias, 0, kPowersOfTwoNan);
}

}  // namespace

const ElementInfo& info(Element element) { return kElements[static_cast<size_t>(element)]; }

std::optional<Element> find_element(std::string_view name) {
  if (name.starts_with("si")) name.remove_prefix(1);
  const auto* found = std::ranges::find(kElements, name, &ElementInfo::name);
  if (found == kElements.end()) return std::nullopt;
  return static_cast<Element>(found - kElements.begin());
}

Element widened(Element element) {
  if (!is_narrow(element)) return element;
  if (kind_of(element) == Kind::kFloat) return Element::kF32;
  return kind_of(element) == Kind::kSigned ? Element::kI8 : Element::kU8;
}

Element part_of(Element element) {
  if (element == Element::kC64) return Element::kF32;
  return element == Element::kC128 ? Element::kF64 : element;
}

rf_dtype dtype_for_copies(Element element) {
  return info(element).dtype != 0 ? info(element).dtype : RF_U8;
}

double decode_narrow(const ElementInfo& format, uint32_t bits) {
  if (format.specials == Specials::kPowersOfTwo) {
    return bits == kPowersOfTwoNan ? kNan : std::ldexp(1.0, static_cast<int>(bits) - format.bias);
  }
  const uint32_t code = bits % sign_bit(format);
  const double sign = (bits & sign_bit(format)) != 0 ? -1 : 1;
  if (format.specials == Specials::kMinusZeroIsNan && code == 0 && sign < 0) return kNan;
  if (code > largest_finite_code(format)) {
    const bool is_infinite =
        format.specials == Specials::kIeee && code == largest_finite_code(format) + 1;
    return std::copysign(is_infinite ? std::numeric_limits<double>::infinity() : kNan, sign);
  }
  const int binade = std::max<int>(code >> format.fraction_bits, 1);
  const uint32_t steps = code - ((binade - 1) << format.fraction_bits);
  return sign * std::ldexp(steps, binade - format.bias - format.fraction_bits);
}

uint32_t encode_narrow(const ElementInfo& format, double value) {
  if (format.specials == Specials::kPowersOfTwo) return encode_power_of_two(format, value);
  const uint32_t largest = largest_finite_code(format);
  const uint32_t sign = std::signbit(value) ? sign_bit(format) : 0;
  uint32_t code = largest + 1;
  if (std::isfinite(value)) {
    const int binade = value == 0 ? 1 : std::max(std::ilogb(value) + format.bias, 1);
    const double steps = std::ldexp(std::abs(value), format.fraction_bits + format.bias - binade);
    code = ((binade - 1) << format.fraction_bits) + static_cast<uint32_t>(std::nearbyint(steps));
  }
  switch (format.specials) {
    case Specials::kMinusZeroIsNan:
      if (code > largest) return sign_bit(format);
      return code == 0 ? 0 : sign | code;
    case Specials::kNone:
      return sign | std::min(code, largest);
    case Specials::kIeee:
      if (std::isnan(value)) return sign | code | (1U << (format.fraction_bits - 1));
      [[fallthrough]];
    default:
      return sign | std::min(code, largest + 1);
  }
}

}  // namespace rf::hlo
