// The bit fields of each float type. A code is a value's bits without the sign.
#pragma once

#include <cstdint>

namespace rf::kernels {

struct FloatLayout {
  int exponent_bits;
  int fraction_bits;
  // Without one, the top binade holds finite values and only its last code is NaN.
  bool has_infinity = true;

  [[nodiscard]] constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  [[nodiscard]] constexpr uint64_t sign_bit() const {
    return uint64_t{1} << (exponent_bits + fraction_bits);
  }
  // The highest code that is not NaN.
  [[nodiscard]] constexpr uint64_t largest_number() const {
    return sign_bit() - (has_infinity ? uint64_t{1} << fraction_bits : 2);
  }
  [[nodiscard]] constexpr uint64_t largest_finite() const {
    return largest_number() - (has_infinity ? 1 : 0);
  }
  [[nodiscard]] constexpr uint64_t quiet_nan() const {
    return largest_number() + (has_infinity ? uint64_t{1} << (fraction_bits - 1) : 1);
  }
};

inline constexpr FloatLayout kF64Layout{11, 52};
inline constexpr FloatLayout kF32Layout{8, 23};
inline constexpr FloatLayout kBf16Layout{8, 7};
inline constexpr FloatLayout kF16Layout{5, 10};
inline constexpr FloatLayout kF8E5M2Layout{5, 2};
inline constexpr FloatLayout kF8E4M3FnLayout{4, 3, false};

}  // namespace rf::kernels
