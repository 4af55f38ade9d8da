// The floats narrower than f32, straight from their definitions. Only the reference uses this.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace rf::kernels::reference {

// Codes are given without their sign bit.
struct NarrowFloat {
  int exponent_bits;
  int fraction_bits;
  uint32_t largest_finite;
  // Where there is an infinity, its code follows the largest finite one. Higher codes are NaN.
  bool has_infinity;
  bool saturates;
  uint32_t quiet_nan;

  [[nodiscard]] constexpr uint32_t sign_bit() const {
    return 1U << (exponent_bits + fraction_bits);
  }
  // The exponent of the smallest normal value.
  [[nodiscard]] constexpr int min_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
};

inline constexpr NarrowFloat kF16{5, 10, 0x7BFF, true, false, 0x7E00};
inline constexpr NarrowFloat kBf16{8, 7, 0x7F7F, true, false, 0x7FC0};
inline constexpr NarrowFloat kF8E5M2{5, 2, 0x7B, true, true, 0x7E};
inline constexpr NarrowFloat kF8E4M3Fn{4, 3, 0x7E, false, true, 0x7F};

// As std::ldexp(1, exponent), which is several times slower.
[[nodiscard]] inline double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

[[nodiscard]] inline double decode(const NarrowFloat& format, uint32_t bits) {
  const uint32_t code = bits % format.sign_bit();
  const double sign = 1 - (2 * static_cast<int>(bits / format.sign_bit()));
  if (format.has_infinity && code == format.largest_finite + 1) {
    return sign * std::numeric_limits<double>::infinity();
  }
  if (code > format.largest_finite) return std::numeric_limits<double>::quiet_NaN();
  // Subnormals are spaced as the lowest binade of normal values is.
  const uint32_t binade = std::max(code >> format.fraction_bits, 1U) - 1;
  const uint32_t steps = code - (binade << format.fraction_bits);
  return sign * steps *
         power_of_two(format.min_exponent() + static_cast<int>(binade) - format.fraction_bits);
}

// Rounds to nearest, ties to even.
[[nodiscard]] inline uint32_t encode(const NarrowFloat& format, double value) {
  if (std::isnan(value)) return format.quiet_nan;
  const uint32_t sign = std::signbit(value) ? format.sign_bit() : 0;
  const uint32_t infinity = format.largest_finite + 1;
  if (std::isinf(value)) return sign | (format.has_infinity ? infinity : format.largest_finite);

  const int exponent = std::max(std::ilogb(value), format.min_exponent());
  const double exact_steps = std::abs(value) * power_of_two(format.fraction_bits - exponent);
  const auto steps = static_cast<uint32_t>(exact_steps);
  const double excess = exact_steps - steps;
  const bool round_up = excess == 0.5 ? steps % 2 == 1 : excess > 0.5;
  const auto binade = static_cast<uint32_t>(exponent - format.min_exponent());
  const uint32_t code = (binade << format.fraction_bits) + steps + (round_up ? 1 : 0);
  return sign | std::min(code, format.saturates ? format.largest_finite : infinity);
}

}  // namespace rf::kernels::reference
