// The element types. Those of fewer than 8 bits lie in the low bits of a byte, as in ml_dtypes.
#pragma once

#include <rankfold/rankfold.h>

#include <optional>
#include <string_view>
#include <utility>

namespace rf::hlo {

// clang-format off
enum class Element : uint8_t {
  kBool, kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64, kF32, kF64, kC64, kC128,
  // The narrow ones, which are widened for arithmetic.
  kI2, kI4, kU2, kU4, kF16, kBf16, kF8E5M2, kF8E4M3Fn, kF8E4M3, kF8E3M4, kF8E5M2Fnuz, kF8E4M3Fnuz,
  kF8E4M3B11Fnuz, kF8E8M0Fnu, kF6E2M3Fn, kF6E3M2Fn, kF4E2M1Fn,
};
// clang-format on

inline constexpr Element kLastElement = Element::kF4E2M1Fn;

enum class Kind : uint8_t { kBool, kSigned, kUnsigned, kFloat, kComplex };

// Which codes of a float are no numbers.
enum class Specials : uint8_t { kIeee, kLastIsNan, kMinusZeroIsNan, kNone, kPowersOfTwo };

struct ElementInfo {
  std::string_view name;
  std::string_view numpy_name;
  Kind kind;
  int bits;
  rf_dtype dtype = 0;  // If the library has the type.
  int fraction_bits = 0;
  int bias = 0;
  Specials specials = Specials::kIeee;
};

[[nodiscard]] const ElementInfo& info(Element element);
[[nodiscard]] std::optional<Element> find_element(std::string_view name);

[[nodiscard]] inline Kind kind_of(Element element) { return info(element).kind; }
[[nodiscard]] inline int64_t bytes_of(Element element) { return (info(element).bits + 7) / 8; }
[[nodiscard]] inline bool is_narrow(Element element) { return element >= Element::kI2; }
[[nodiscard]] inline bool is_integer(Element element) {
  return kind_of(element) == Kind::kSigned || kind_of(element) == Kind::kUnsigned;
}

// In which its arithmetic is done.
[[nodiscard]] Element widened(Element element);
// Of a complex type's parts. Any other type stays as it is.
[[nodiscard]] Element part_of(Element element);
// For calls that only copy.
[[nodiscard]] rf_dtype dtype_for_copies(Element element);

// Between a narrow float's bits and its value. Rounding is to nearest even. What is too large
// becomes infinity, or NaN where there is none, or the largest value where there is neither.
[[nodiscard]] double decode_narrow(const ElementInfo& format, uint32_t bits);
[[nodiscard]] uint32_t encode_narrow(const ElementInfo& format, double value);

}  // namespace rf::hlo
