// The products that take more than one instruction.
#if defined(RF_KERNELS_PRODUCTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RF_KERNELS_PRODUCTS_INL
#undef RF_KERNELS_PRODUCTS_INL
#else
#define RF_KERNELS_PRODUCTS_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "kernels/simd/windows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {

template <typename Lane>
HWY_INLINE Vec<Lane> multiply(Vec<Lane> left, Vec<Lane> right) {
  if constexpr (sizeof(Lane) == 1) {
    // x86 multiplies no bytes. The low byte of a 16-bit product depends on the low bytes alone.
    const auto a = as<uint16_t>(left);
    const auto b = as<uint16_t>(right);
    const auto odd = hn::Mul(hn::ShiftRight<8>(a), hn::And(b, splat<uint16_t>(0xFF00)));
    return as<Lane>(hn::Or(odd, hn::And(hn::Mul(a, b), splat<uint16_t>(0x00FF))));
  } else {
    return left * right;
  }
}

// Real parts are in even lanes: (a, b) times (c, d) is (ac - bd, ad + bc).
template <typename Real>
HWY_INLINE Vec<Real> multiply_complex(Vec<Real> left, Vec<Real> right) {
  const auto ac_ad = hn::Mul(hn::DupEven(left), right);
  const auto bd_bc = hn::Mul(hn::DupOdd(left), hn::Reverse2(Tag<Real>(), right));
  return hn::OddEven(hn::Add(ac_ad, bd_bc), hn::Sub(ac_ad, bd_bc));
}

}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
