// Functions of real and complex numbers. Those of f32 are computed in f64, and rounded once.
#include <bit>
#include <cmath>
#include <numbers>

#include "lanes/loops.hpp"

namespace rf::hlo {
namespace {

template <Inexact T>
auto precise(T value) {
  return static_cast<std::conditional_t<Complex<T>, std::complex<double>, double>>(value);
}

// The highest power comes first.
template <size_t Count>
double polynomial(const std::array<double, Count>& coefficients, double x) {
  double sum = coefficients[0];
  for (size_t at = 1; at < Count; ++at) sum = sum * x + coefficients[at];
  return sum;
}

// e^x = scale + scale * excess, to ten digits and without a branch or a table.
struct Exponential {
  explicit Exponential(double x) {
    constexpr double kBeyondF32 = 200;
    constexpr double kRounder = 0x1.8p52;  // Adding it leaves an integer in the low bits.
    x = x < -kBeyondF32 ? -kBeyondF32 : x;
    x = x > kBeyondF32 ? kBeyondF32 : x;
    const double rounded = x * std::numbers::log2e + kRounder;
    const double r = x - (rounded - kRounder) * std::numbers::ln2;
    const double square = r * r;
    const double low = (1.0 / 2 + r * (1.0 / 6)) + square * (1.0 / 24 + r * (1.0 / 120));
    const double high = (1.0 / 720 + r * (1.0 / 5040)) + square * (1.0 / 40320);
    excess = r + square * (low + square * square * high);
    scale = std::bit_cast<double>((std::bit_cast<uint64_t>(rounded) + 1023) << 52);
  }

  double scale;
  double excess;
};

template <Inexact T>
auto exponential(T value) {
  if constexpr (std::same_as<T, float>) {
    const Exponential e(value);
    return e.scale + e.scale * e.excess;
  } else {
    return std::exp(precise(value));
  }
}

template <Inexact T>
auto exponential_minus_one(T value) {
  const auto x = precise(value);
  if constexpr (std::same_as<T, float>) {
    const Exponential e(x);
    return std::copysign((e.scale - 1) + e.scale * e.excess, x);
  } else if constexpr (Complex<T>) {
    const double half = std::sin(x.imag() / 2);
    return std::complex(std::expm1(x.real()) * std::cos(x.imag()) - 2 * half * half,
                        x.imag() == 0 ? x.imag() : std::exp(x.real()) * std::sin(x.imag()));
  } else {
    return std::expm1(x);
  }
}

template <Inexact T>
auto hyperbolic_tangent(T value) {
  if constexpr (std::same_as<T, float>) {
    const double grown = exponential_minus_one(2 * value);
    return grown / (grown + 2);
  } else {
    return std::tanh(precise(value));
  }
}

// With x = m * 2^e and m near 1, the series of 2 atanh((m - 1) / (m + 1)).
template <Inexact T>
auto logarithm_of(T value) {
  const auto x = precise(value);
  if constexpr (std::same_as<T, float>) {
    constexpr auto kLowest = std::bit_cast<uint64_t>(std::numbers::sqrt2 / 2);
    constexpr uint64_t kBias = 1024;
    const uint64_t exponent = (std::bit_cast<uint64_t>(x) - kLowest + (kBias << 52)) >> 52;
    const auto m = std::bit_cast<double>(std::bit_cast<uint64_t>(x) - ((exponent - kBias) << 52));
    // AVX2 cannot convert such integers.
    const double e =
        std::bit_cast<double>(std::bit_cast<uint64_t>(0x1p52) | exponent) - (0x1p52 + kBias);
    const double s = (m - 1) / (m + 1);
    constexpr std::array kSeries = {2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2.0};
    const double finite = e * std::numbers::ln2 + s * polynomial(kSeries, s * s);
    const double special = x == 0 ? -HUGE_VAL : x < 0 ? NAN : x;
    return x > 0 && x < HUGE_VAL ? finite : special;
  } else {
    return std::log(x);
  }
}

template <std::floating_point T>
double erf_complement(T value) {
  if constexpr (std::same_as<T, float>) {
    // Interpolates e^(x^2) erfc(x) in 3 / (x + 3) at Chebyshev's points, to 4e-9 up to x = 10.5.
    constexpr std::array kFit = {
        0.055586733919177012, -0.29116551258449985,  0.53267201124706542,    -0.43591717497565435,
        0.39791302374154136,  0.0019415653938001549, 0.19039133319789209,    0.17194148041943491,
        0.18859143524019076,  0.18804553902533389,   -4.3384548270575252e-07};
    const double x = std::abs(value);
    const Exponential e(-x * x);
    const double tail = (e.scale + e.scale * e.excess) * std::abs(polynomial(kFit, 3 / (x + 3)));
    return value < 0 ? 2 - tail : tail;
  } else {
    return std::erfc(value);
  }
}

template <std::floating_point T>
double error_function(T value) {
  if constexpr (std::same_as<T, float>) {
    constexpr std::array kSeries = {1.0 / 9360, -1.0 / 1320, 1.0 / 216, -1.0 / 42,
                                    1.0 / 10,   -1.0 / 3,    1.0};
    const double x = value;
    const double near_zero = 2 * std::numbers::inv_sqrtpi * x * polynomial(kSeries, x * x);
    const double beyond = 1 - erf_complement(value);
    return std::abs(x) < 0.5 ? near_zero : beyond;
  } else {
    return std::erf(value);
  }
}

template <Inexact T>
auto log_plus_one(T value) {
  const auto x = precise(value);
  if constexpr (Complex<T>) {
    if (std::abs(x) > 0.5) return std::log(x + 1.0);
    return std::complex(std::log1p(x.real() * (2 + x.real()) + x.imag() * x.imag()) / 2,
                        std::atan2(x.imag(), 1 + x.real()));
  } else {
    return std::log1p(x);
  }
}

template <Inexact T>
auto cube_root(T value) {
  if constexpr (Complex<T>) {
    return std::pow(precise(value), 1.0 / 3);
  } else {
    return std::cbrt(precise(value));
  }
}

template <Inexact T>
auto angle_of(T y, T x) {
  if constexpr (Complex<T>) {
    constexpr std::complex<double> kI(0, 1);
    const auto length = std::sqrt(precise(x) * precise(x) + precise(y) * precise(y));
    return -kI * std::log((precise(x) + kI * precise(y)) / length);
  } else {
    return std::atan2(precise(y), precise(x));
  }
}

template <typename T>
T power_of(T base, T exponent) {
  if constexpr (std::integral<T>) {
    if (std::cmp_less(exponent, 0) && base != 1 && std::cmp_not_equal(base, -1)) return 0;
    uint64_t result = 1;
    auto factor = static_cast<uint64_t>(+base);
    for (auto rest = static_cast<std::make_unsigned_t<T>>(exponent); rest != 0; rest /= 2) {
      if (rest % 2 != 0) result *= factor;
      factor *= factor;
    }
    return static_cast<T>(result);
  } else {
    return exponent == T() ? T(1) : static_cast<T>(std::pow(precise(base), precise(exponent)));
  }
}

// Halley's method, from Winitzki's approximation. Near 1 it solves for erfc, which keeps its
// digits.
double inverse_erf(double y) {
  const double size = std::abs(y);
  if (!(size < 1)) return size == 1 ? y * HUGE_VAL : NAN;
  constexpr double kShape = 0.147;
  const double logarithm = std::log1p(-size) + std::log1p(size);
  const double middle = 2 / (std::numbers::pi * kShape) + logarithm / 2;
  double x = size < 1e-3 ? size / (2 * std::numbers::inv_sqrtpi)
                         : std::sqrt(std::sqrt(middle * middle - logarithm / kShape) - middle);
  for (int round = 0; round < 3; ++round) {
    const double error = size < 0.5 ? std::erf(x) - size : (1 - size) - std::erfc(x);
    const double step = error / (2 * std::numbers::inv_sqrtpi * std::exp(-x * x));
    x -= step / (1 + x * step);
  }
  return std::copysign(x, y);
}

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define RF_OF(Kinds, speed, name, expression) \
  operation<1, speed>(name, []<Kinds T>(T a) { return static_cast<T>(expression); })
// NOLINTEND(bugprone-macro-parentheses)

constexpr auto kFunctions = std::to_array<Operation>({
    RF_OF(Inexact, kWide, "stablehlo.exponential", exponential(a)),
    RF_OF(Inexact, kWide, "stablehlo.exponential_minus_one", exponential_minus_one(a)),
    RF_OF(Inexact, kWide, "stablehlo.tanh", hyperbolic_tangent(a)),
    RF_OF(Inexact, kWide, "stablehlo.logistic", 1.0 / (1.0 + exponential(-a))),
    RF_OF(Inexact, kWide, "stablehlo.sqrt", std::sqrt(a)),
    RF_OF(Inexact, kWide, "stablehlo.rsqrt", 1.0 / std::sqrt(precise(a))),
    RF_OF(Inexact, kPlain, "stablehlo.cbrt", cube_root(a)),
    RF_OF(Inexact, kWide, "stablehlo.log", logarithm_of(a)),
    RF_OF(Inexact, kPlain, "stablehlo.log_plus_one", log_plus_one(a)),
    RF_OF(Inexact, kPlain, "stablehlo.sine", std::sin(precise(a))),
    RF_OF(Inexact, kPlain, "stablehlo.cosine", std::cos(precise(a))),
    RF_OF(Inexact, kPlain, "stablehlo.tan", std::tan(precise(a))),
    RF_OF(Inexact, kPlain, "chlo.tan", std::tan(precise(a))),
    RF_OF(Inexact, kPlain, "chlo.asin", std::asin(precise(a))),
    RF_OF(Inexact, kPlain, "chlo.acos", std::acos(precise(a))),
    RF_OF(Inexact, kPlain, "chlo.atan", std::atan(precise(a))),
    RF_OF(Inexact, kPlain, "chlo.sinh", std::sinh(precise(a))),
    RF_OF(Inexact, kPlain, "chlo.cosh", std::cosh(precise(a))),
    RF_OF(Inexact, kPlain, "chlo.asinh", std::asinh(precise(a))),
    RF_OF(Inexact, kPlain, "chlo.acosh", std::acosh(precise(a))),
    RF_OF(Inexact, kPlain, "chlo.atanh", std::atanh(precise(a))),
    RF_OF(std::floating_point, kWide, "chlo.erf", error_function(a)),
    RF_OF(std::floating_point, kWide, "chlo.erfc", erf_complement(a)),
    RF_OF(std::floating_point, kPlain, "chlo.erf_inv", inverse_erf(a)),
    RF_OF(std::floating_point, kPlain, "chlo.lgamma", log_gamma(a)),
    RF_OF(std::floating_point, kWide, "stablehlo.floor", std::floor(a)),
    RF_OF(std::floating_point, kWide, "stablehlo.ceil", std::ceil(a)),
    RF_OF(std::floating_point, kPlain, "stablehlo.round_nearest_afz", std::round(a)),
    RF_OF(std::floating_point, kWide, "stablehlo.round_nearest_even", std::nearbyint(a)),
    operation<1>("stablehlo.is_finite",
                 [](std::floating_point auto a) { return std::isfinite(a); }),
    operation<2>("stablehlo.atan2", []<Inexact T>(T y, T x) { return T(angle_of(y, x)); }),
    operation<2>("stablehlo.power", []<typename T>(T a, T b) { return power_of(a, b); }),
});

#undef RF_OF

}  // namespace

const Operation* find_function(std::string_view name) { return find_named(kFunctions, name); }

}  // namespace rf::hlo
