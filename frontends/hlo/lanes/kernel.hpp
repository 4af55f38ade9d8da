// Loops over a short run of elements. They are plain arithmetic without fused multiply-adds, which
// the compiler vectorises, so every instruction set gives the same bits.
#pragma once

#include <array>
#include <complex>
#include <string_view>
#include <type_traits>

#include "data/element.hpp"

namespace rf::hlo {

using Parameter = std::array<int64_t, 2>;
// The output may be an input of the same width.
using Kernel = void (*)(const void* const* inputs, void* output, size_t count,
                        const Parameter& parameter);

struct TypedKernel {
  Kernel run = nullptr;  // Null if the operation does not take the type.
  Element result = Element::kBool;
};

// The element is neither narrow nor boolean. Operations on bits take their number as parameter.
struct Operation {
  std::string_view name;
  int arity;
  TypedKernel (*find)(Element element);
};

// Each is null if there is none of that name.
[[nodiscard]] const Operation* find_arithmetic(std::string_view name);
[[nodiscard]] const Operation* find_function(std::string_view name);
// By its direction, such as "LT".
[[nodiscard]] const Operation* find_comparison(std::string_view name);

// Between real types that are not narrow, or between the complex ones.
[[nodiscard]] Kernel conversion_kernel(Element from, Element to);
// To widened(element), and back. The parameter is the element.
[[nodiscard]] Kernel widening_kernel(Element element);
[[nodiscard]] Kernel narrowing_kernel(Element element);
// From f64 to a narrow float, in one rounding.
[[nodiscard]] Kernel rounding_kernel();
// From f32 or f64 to an integer of its width that is ordered as IEEE 754's totalOrder.
[[nodiscard]] Kernel total_order_kernel(Element element);
// For f32 and f64. The parameter has the bits to keep of the exponent, and of the mantissa.
[[nodiscard]] Kernel precision_kernel(Element element);
[[nodiscard]] Kernel select_kernel(int64_t width);
// The parameter is the value.
[[nodiscard]] Kernel fill_kernel(int64_t width);

}  // namespace rf::hlo
