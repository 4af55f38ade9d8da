// Arithmetic, bits and comparisons. Where the specification leaves a result open, it is XLA's.
#include <bit>
#include <cmath>
#include <limits>

#include "lanes/loops.hpp"

namespace rf::hlo {
namespace {

// In this, integers wrap. Smaller ones would be promoted to int.
template <typename T>
auto wrapping(T value) {
  if constexpr (std::integral<T>) {
    return static_cast<std::make_unsigned_t<T>>(value) + 0U;
  } else {
    return value;
  }
}

template <std::integral T>
uint64_t low_bits(T value, const Parameter& bits) {
  return static_cast<uint64_t>(wrapping(value)) & (~uint64_t{0} >> (64 - bits[0]));
}

template <typename T>
bool is_less(T left, T right) {
  if constexpr (Complex<T>) {
    return left.real() < right.real() ||
           (left.real() == right.real() && left.imag() < right.imag());
  } else {
    return left < right;
  }
}

template <typename T>
bool is_at_most(T left, T right) {
  if constexpr (Complex<T>) {
    return is_less(left, right) || left == right;
  } else {
    return left <= right;
  }
}

// NaN propagates, and -0 < +0.
template <bool IsMaximum, typename T>
T extremum(T left, T right) {
  const T chosen = (IsMaximum ? is_less(left, right) : is_less(right, left)) ? right : left;
  if constexpr (std::floating_point<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    const auto one = std::bit_cast<Bits>(left);
    const auto two = std::bit_cast<Bits>(right);
    const T of_equals = std::bit_cast<T>(IsMaximum ? one & two : one | two);
    return std::isnan(right) ? right : left == right ? of_equals : chosen;
  } else {
    return chosen;
  }
}

template <typename T>
T divide(T left, T right) {
  if constexpr (std::integral<T>) {
    if (right == 0) return static_cast<T>(-1);
    if (std::cmp_equal(right, -1)) return 0 - wrapping(left);
  }
  return left / right;
}

template <Real T>
T remainder_of(T left, T right) {
  if constexpr (std::integral<T>) {
    if (right == 0) return left;
    return std::cmp_equal(right, -1) ? 0 : left % right;
  } else {
    return std::fmod(left, right);
  }
}

template <typename T>
auto absolute(T value) {
  if constexpr (std::integral<T>) {
    return static_cast<T>(std::cmp_less(value, 0) ? 0 - wrapping(value) : wrapping(value));
  } else {
    return std::abs(value);
  }
}

template <typename T>
T sign_of(T value) {
  if constexpr (Complex<T>) {
    return value == T() ? value : value / std::abs(value);
  } else {
    return T() < value ? 1 : is_less(value, T()) ? static_cast<T>(-1) : value;
  }
}

template <typename T>
T negated(T value) {
  return static_cast<T>(-wrapping(value));
}

constexpr auto kArithmetic = std::to_array<Operation>({
    operation<2, kWide>("stablehlo.add",
                        []<typename T>(T a, T b) -> T { return wrapping(a) + wrapping(b); }),
    operation<2, kWide>("stablehlo.subtract",
                        []<typename T>(T a, T b) -> T { return wrapping(a) - wrapping(b); }),
    operation<2, kWide>("stablehlo.multiply",
                        []<typename T>(T a, T b) -> T { return wrapping(a) * wrapping(b); }),
    operation<2, kWide>("stablehlo.divide", []<typename T>(T a, T b) { return divide(a, b); }),
    operation<2>("stablehlo.remainder", []<Real T>(T a, T b) { return remainder_of(a, b); }),
    operation<2, kWide>("stablehlo.maximum",
                        []<typename T>(T a, T b) { return extremum<true>(a, b); }),
    operation<2, kWide>("stablehlo.minimum",
                        []<typename T>(T a, T b) { return extremum<false>(a, b); }),
    operation<1, kWide>("stablehlo.negate", [](auto a) { return negated(a); }),
    operation<1, kWide>("stablehlo.abs", [](auto a) { return absolute(a); }),
    operation<1>("stablehlo.sign", [](auto a) { return sign_of(a); }),
    operation<2>("stablehlo.and", []<std::integral T>(T a, T b) -> T { return a & b; }),
    operation<2>("stablehlo.or", []<std::integral T>(T a, T b) -> T { return a | b; }),
    operation<2>("stablehlo.xor", []<std::integral T>(T a, T b) -> T { return a ^ b; }),
    operation<1>(
        "stablehlo.not",
        []<std::integral T>(T a, const Parameter& bits) -> T { return low_bits(~a, bits); }),
    operation<1>("stablehlo.popcnt",
                 []<std::integral T>(T a, const Parameter& bits) -> T {
                   return std::popcount(low_bits(a, bits));
                 }),
    operation<1>("stablehlo.count_leading_zeros",
                 []<std::integral T>(T a, const Parameter& bits) -> T {
                   return bits[0] - std::bit_width(low_bits(a, bits));
                 }),
    operation<2>("stablehlo.shift_left",
                 []<std::integral T>(T a, T b, const Parameter& bits) -> T {
                   return std::cmp_less(wrapping(b), bits[0]) ? wrapping(a) << b : 0;
                 }),
    operation<2>("stablehlo.shift_right_logical",
                 []<std::integral T>(T a, T b, const Parameter& bits) -> T {
                   return std::cmp_less(wrapping(b), bits[0]) ? low_bits(a, bits) >> b : 0;
                 }),
    operation<2>("stablehlo.shift_right_arithmetic",
                 []<std::integral T>(T a, T b, const Parameter& bits) -> T {
                   const auto on_top = static_cast<int64_t>(low_bits(a, bits) << (64 - bits[0]));
                   return on_top >> (64 - bits[0]) >> std::min<uint64_t>(wrapping(b), 63);
                 }),
    operation<2>("stablehlo.complex",
                 []<std::floating_point T>(T a, T b) { return std::complex<T>(a, b); }),
    operation<1>("stablehlo.real", [](Inexact auto a) { return std::real(a); }),
    operation<1>("stablehlo.imag", [](Inexact auto a) { return std::imag(a); }),
});

constexpr auto kComparisons = std::to_array<Operation>({
    operation<2, kWide>("EQ", [](auto a, auto b) { return a == b; }),
    operation<2, kWide>("NE", [](auto a, auto b) { return a != b; }),
    operation<2, kWide>("LT", [](auto a, auto b) { return is_less(a, b); }),
    operation<2, kWide>("LE", [](auto a, auto b) { return is_at_most(a, b); }),
});

}  // namespace

const Operation* find_arithmetic(std::string_view name) { return find_named(kArithmetic, name); }

const Operation* find_comparison(std::string_view name) { return find_named(kComparisons, name); }

}  // namespace rf::hlo
