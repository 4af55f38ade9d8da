// The pairs of type and reduction that have kernels. Pairs that give the same bits share one.
#pragma once

#include <rankfold/rankfold.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "base/dtype.hpp"
#include "kernels/float_layouts.hpp"
#include "kernels/indexed/kernel_list.hpp"

namespace rf::kernels {

struct Operation {
  rf_dtype dtype;
  rf_reduction reduction;

  [[nodiscard]] constexpr size_t width() const { return kDtypes[dtype - 1].size; }
  [[nodiscard]] constexpr TypeClass type_class() const { return kDtypes[dtype - 1].type_class; }
  [[nodiscard]] constexpr bool is_arithmetic() const {
    return reduction == RF_REDUCE_ADD || reduction == RF_REDUCE_MUL;
  }
  // Only these get unrolled loops, which take long to compile.
  [[nodiscard]] constexpr bool is_common() const {
    return reduction == RF_REDUCE_NONE ||
           (reduction == RF_REDUCE_ADD && type_class() != TypeClass::kComplex) ||
           (reduction == RF_REDUCE_MAX && dtype == RF_F32);
  }
  // Whether a cell is held as an f32 until its last update.
  [[nodiscard]] constexpr bool widens() const {
    return is_arithmetic() && type_class() == TypeClass::kFloat && width() < sizeof(float);
  }

  // The pair whose kernels this one uses.
  [[nodiscard]] constexpr Operation shared() const {
    if (reduction == RF_REDUCE_NONE || (is_arithmetic() && is_integer(type_class()))) {
      for (const DtypeInfo& type : kDtypes) {
        if (type.size == width() && type.type_class != TypeClass::kSigned) {
          return {type.dtype, reduction};
        }
      }
    }
    if (dtype == RF_BOOL && is_arithmetic()) {
      return {dtype, reduction == RF_REDUCE_ADD ? RF_REDUCE_MAX : RF_REDUCE_MIN};
    }
    return *this;
  }

  [[nodiscard]] constexpr KernelTraits traits(uint8_t offset_bits = 0) const {
    if (reduction == RF_REDUCE_NONE) {
      return {.width = static_cast<uint8_t>(width()), .offset_bits = offset_bits};
    }
    return {.dtype = static_cast<uint8_t>(shared().dtype),
            .reduction = static_cast<uint8_t>(shared().reduction),
            .offset_bits = offset_bits};
  }

  // Whether it has kernels of its own that update cells where they lie.
  [[nodiscard]] constexpr bool has_kernels() const {
    const bool defined =
        reduction == RF_REDUCE_NONE || has_op(type_class(), is_arithmetic() ? RF_SUM : RF_MAX);
    return defined && !widens() && shared() == *this;
  }

  constexpr bool operator==(const Operation&) const = default;
};

constexpr FloatLayout float_layout(rf_dtype dtype) {
  switch (dtype) {
    case RF_F8E4M3FN:
      return kF8E4M3FnLayout;
    case RF_F8E5M2:
      return kF8E5M2Layout;
    case RF_F16:
      return kF16Layout;
    case RF_BF16:
      return kBf16Layout;
    case RF_F32:
    case RF_COMPLEX64:
      return kF32Layout;
    default:
      return kF64Layout;
  }
}

template <size_t Width>
using UnsignedOfWidth = std::conditional_t<
    Width == 1, uint8_t,
    std::conditional_t<Width == 2, uint16_t, std::conditional_t<Width == 4, uint32_t, uint64_t>>>;

// The integer in which Op's cells are compared or wrap around.
template <Operation Op>
using IntegerOf = std::conditional_t<
    Op.type_class() == TypeClass::kSigned || Op.type_class() == TypeClass::kFloat,
    std::make_signed_t<UnsignedOfWidth<Op.width()>>, UnsignedOfWidth<Op.width()>>;

// The float in which Op's cells, or their real and imaginary parts, are added and multiplied.
template <Operation Op>
using RealOf = std::conditional_t<Op.dtype == RF_F64 || Op.dtype == RF_COMPLEX128, double, float>;

// Calls visit.operator()<Op>() for each Op that has kernels.
template <typename Visit>
void for_each_operation(const Visit& visit) {
  constexpr int kReductions = RF_REDUCE_MAX + 1;
  const auto visit_one = [&]<int Number>() {
    constexpr Operation kOp{1 + (Number / kReductions), Number % kReductions};
    if constexpr (kOp.has_kernels()) visit.template operator()<kOp>();
  };
  [&]<int... Numbers>(std::integer_sequence<int, Numbers...>) {
    (visit_one.template operator()<Numbers>(), ...);
  }(std::make_integer_sequence<int, kDtypes.size() * kReductions>());
}

}  // namespace rf::kernels
