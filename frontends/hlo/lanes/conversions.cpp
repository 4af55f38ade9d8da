// Kernels that change the type of elements, or only move them.
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "lanes/loops.hpp"

namespace rf::hlo {
namespace {

// Floats saturate, and NaN gives 0.
template <typename To>
struct Convert {
  template <typename From>
  To operator()(From value) const {
    if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
      using Limits = std::numeric_limits<To>;
      if (std::isnan(value)) return 0;
      if (value <= static_cast<From>(Limits::min())) return Limits::min();
      if (value >= static_cast<From>(Limits::max())) return Limits::max();
    }
    return static_cast<To>(value);
  }
};

const ElementInfo& format_in(const Parameter& parameter) {
  return info(static_cast<Element>(parameter[0]));
}

template <Speed Choice, typename... In, typename Function>
Kernel kernel_of(Function /*function*/) {
  return make_kernel<Choice, Function, In...>();
}

float widen_f16(uint16_t half) {
  const uint32_t shifted = (half & 0x7FFFU) << 13;
  const auto finite = std::bit_cast<uint32_t>(std::bit_cast<float>(shifted + (112U << 23)));
  const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(half & 0x3FF) * 0x1p-24F);
  const uint32_t exponent = half & 0x7C00U;
  const uint32_t size = exponent == 0x7C00 ? shifted | 0x7F800000
                        : exponent == 0    ? subnormal
                                           : finite;
  return std::bit_cast<float>(size | (half & 0x8000U) << 16);
}

uint16_t narrow_f16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t size = bits & 0x7FFFFFFF;
  const uint32_t normal = (size - (112U << 23) + 0xFFF + ((size >> 13) & 1)) >> 13;
  // The last place of 0.5 is that of a subnormal half, so the addition rounds to one.
  const uint32_t subnormal = std::bit_cast<uint32_t>(std::abs(value) + 0.5F) - 0x3F000000;
  const uint32_t finite = size < (113U << 23) ? subnormal : std::min(normal, 0x7C00U);
  return (size > 0x7F800000 ? 0x7E00 : finite) | ((bits >> 16) & 0x8000);
}

uint16_t narrow_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (std::isnan(value) ? bits | 0x400000 : bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}

template <std::floating_point T>
using SignedBits = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

struct TotalOrder {
  template <typename T>
  auto operator()(T value) const {
    const auto bits = std::bit_cast<SignedBits<T>>(value);
    return bits < 0 ? bits ^ std::numeric_limits<SignedBits<T>>::max() : bits;
  }
};

// What is too small for the exponent becomes 0, and not subnormal.
struct ReducePrecision {
  template <typename T>
  T operator()(T value, const Parameter& kept) const {
    constexpr int kMantissa = std::numeric_limits<T>::digits - 1;
    if (std::isnan(value)) return value;
    auto bits = std::bit_cast<std::make_unsigned_t<SignedBits<T>>>(value);
    if (const int64_t dropped = kMantissa - kept[1]; dropped > 0) {
      bits += (decltype(bits){1} << (dropped - 1)) - 1 + ((bits >> dropped) & 1);
      bits = bits >> dropped << dropped;
    }
    const T rounded = std::bit_cast<T>(bits);
    if (kept[0] >= static_cast<int>(sizeof(T)) * 8 - 1 - kMantissa) return rounded;
    const int bias = (1 << (kept[0] - 1)) - 1;
    const T size = std::abs(rounded);
    if (size >= std::ldexp(T(1), bias + 1)) return rounded * std::numeric_limits<T>::infinity();
    return size < std::ldexp(T(1), 1 - bias) ? rounded * 0 : rounded;
  }
};

template <typename Visit>
Kernel visit_width(int64_t width, const Visit& visit) {
  if (width == 1) return visit(uint8_t());
  if (width == 2) return visit(uint16_t());
  if (width == 4) return visit(uint32_t());
  return width == 8 ? visit(uint64_t()) : visit(Parameter());
}

}  // namespace

Kernel conversion_kernel(Element from, Element to) {
  return visit_element(from, [&]<typename From>(From) {
    return visit_element(to, [&]<typename To>(To) -> Kernel {
      if constexpr (Complex<From> != Complex<To>) {
        return nullptr;
      } else if constexpr (std::integral<To>) {
        if (to == Element::kBool) return make_kernel<kPlain, Convert<bool>, From>();
        // Between integers, the sign of the result changes no bit.
        using Same = std::conditional_t<std::integral<From>, std::make_unsigned_t<To>, To>;
        return make_kernel<kPlain, Convert<Same>, From>();
      } else {
        return make_kernel<kPlain, Convert<To>, From>();
      }
    });
  });
}

Kernel widening_kernel(Element element) {
  if (element == Element::kF16)
    return kernel_of<kWide, uint16_t>([](auto a) { return widen_f16(a); });
  if (element == Element::kBf16) {
    return kernel_of<kWide, uint16_t>([](uint32_t a) { return std::bit_cast<float>(a << 16); });
  }
  if (kind_of(element) == Kind::kUnsigned) return narrowing_kernel(element);
  if (kind_of(element) == Kind::kSigned) {
    return kernel_of<kPlain, uint8_t>([](uint8_t a, const Parameter& type) -> int8_t {
      const int spare = 8 - format_in(type).bits;
      return static_cast<int8_t>(a << spare) >> spare;
    });
  }
  return kernel_of<kPlain, uint8_t>(
      [](uint8_t a, const Parameter& type) -> float { return decode_narrow(format_in(type), a); });
}

Kernel narrowing_kernel(Element element) {
  if (element == Element::kF16)
    return kernel_of<kWide, float>([](float a) { return narrow_f16(a); });
  if (element == Element::kBf16) {
    return kernel_of<kWide, float>([](float a) { return narrow_bf16(a); });
  }
  if (is_integer(element)) {
    return kernel_of<kPlain, uint8_t>([](uint8_t a, const Parameter& type) -> uint8_t {
      return a % (1U << format_in(type).bits);
    });
  }
  return kernel_of<kPlain, float>(
      [](float a, const Parameter& type) -> uint8_t { return encode_narrow(format_in(type), a); });
}

Kernel rounding_kernel() {
  return [](const void* const* inputs, void* output, size_t count, const Parameter& type) {
    const size_t width = bytes_of(static_cast<Element>(type[0]));
    for (size_t at = 0; at < count; ++at) {
      const uint32_t bits = encode_narrow(format_in(type), static_cast<const double*>(*inputs)[at]);
      std::memcpy(static_cast<std::byte*>(output) + at * width, &bits, width);
    }
  };
}

Kernel total_order_kernel(Element element) {
  return element == Element::kF32 ? make_kernel<kPlain, TotalOrder, float>()
                                  : make_kernel<kPlain, TotalOrder, double>();
}

Kernel precision_kernel(Element element) {
  return element == Element::kF32 ? make_kernel<kPlain, ReducePrecision, float>()
                                  : make_kernel<kPlain, ReducePrecision, double>();
}

Kernel select_kernel(int64_t width) {
  return visit_width(width, []<typename T>(T) {
    constexpr Speed kSpeed = sizeof(T) == 4 ? kWide : kPlain;
    return kernel_of<kSpeed, uint8_t, T, T>(
        [](uint8_t is_first, T first, T second) { return is_first != 0 ? first : second; });
  });
}

Kernel fill_kernel(int64_t width) {
  return visit_width(width, []<typename T>(T) -> Kernel {
    return [](const void* const*, void* output, size_t count, const Parameter& bits) {
      T value;
      std::memcpy(&value, &bits, sizeof value);
      std::fill_n(static_cast<T*>(output), count, value);
    };
  });
}

}  // namespace rf::hlo
