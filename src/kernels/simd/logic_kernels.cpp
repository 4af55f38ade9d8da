// Bitwise and logical ops on integers, and every op on bool.
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/logic_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/simd/loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

template <rf_op Op>
struct Bitwise : SameWidth<uint8_t> {
  HWY_INLINE static Bytes combine(Bytes left, Bytes right) {
    if constexpr (Op == RF_BAND) return hn::And(left, right);
    return Op == RF_BOR ? hn::Or(left, right) : hn::Xor(left, right);
  }
};

// A bitwise op on elements that were first made 0 or 1.
template <typename Lane, rf_op BitwiseOp>
struct Logical : Bitwise<BitwiseOp> {
  static constexpr size_t kElementSize = sizeof(Lane);

  HWY_INLINE static std::array<Bytes, 1> widen(Bytes elements, const FoldArgs& /*args*/,
                                               size_t /*input*/) {
    const auto is_zero = hn::Eq(as<Lane>(elements), splat<Lane>(0));
    return {as<uint8_t>(hn::IfThenZeroElse(is_zero, splat<Lane>(1)))};
  }
};

template <typename Lane>
FoldKernel find_integer(rf_op op) {
  switch (op) {
    case RF_BAND:
      return kernel<Bitwise<RF_BAND>, Loop::kGeneral, sizeof(Lane)>;
    case RF_BOR:
      return kernel<Bitwise<RF_BOR>, Loop::kGeneral, sizeof(Lane)>;
    case RF_BXOR:
      return kernel<Bitwise<RF_BXOR>, Loop::kGeneral, sizeof(Lane)>;
    case RF_LAND:
      return kernel<Logical<Lane, RF_BAND>>;
    case RF_LOR:
      return kernel<Logical<Lane, RF_BOR>>;
    case RF_LXOR:
      return kernel<Logical<Lane, RF_BXOR>>;
    default:
      return nullptr;
  }
}

FoldKernel find_bool(rf_op op) {
  switch (op) {
    case RF_PROD:
    case RF_MIN:
    case RF_MINNUM:
    case RF_BAND:
    case RF_LAND:
      return find_integer<uint8_t>(RF_LAND);
    case RF_SUM:
    case RF_MAX:
    case RF_MAXNUM:
    case RF_BOR:
    case RF_LOR:
      return find_integer<uint8_t>(RF_LOR);
    case RF_BXOR:
    case RF_LXOR:
      return find_integer<uint8_t>(RF_LXOR);
    default:
      return nullptr;
  }
}

FoldKernel find(rf_dtype dtype, rf_op op) {
  switch (dtype) {
    case RF_BOOL:
      return find_bool(op);
    case RF_I8:
    case RF_U8:
      return find_integer<uint8_t>(op);
    case RF_I16:
    case RF_U16:
      return find_integer<uint16_t>(op);
    case RF_I32:
    case RF_U32:
      return find_integer<uint32_t>(op);
    case RF_I64:
    case RF_U64:
      return find_integer<uint64_t>(op);
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
rf::kernels::FoldKernel rf::kernels::find_logic_kernel(int64_t target, rf_dtype dtype, rf_op op) {
  return RF_FOR_TARGET(target, find)(dtype, op);
}
#endif
