// min, max, minnum and maxnum of integers and floats.
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/extremum_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/simd/float_formats-inl.hpp"
#include "kernels/simd/loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

template <typename Lane, bool IsMax>
struct Extremum : SameWidth<Lane> {
  HWY_INLINE static Vec<Lane> combine(Vec<Lane> left, Vec<Lane> right) {
    return IsMax ? hn::Max(left, right) : hn::Min(left, right);
  }
};

// Floats compare as signed integers once the negative ones have their code inverted. That puts -0
// below +0, needs no widening, and does not depend on how an instruction set treats NaN.
template <typename Key, FloatLayout Layout, bool IsMax, bool SkipsNan>
struct FloatExtremum : Extremum<Key, IsMax> {
  using Wide = SameWidth<Key>::Wide;

  HWY_INLINE static Wide widen(Bytes elements, const FoldArgs& /*args*/, size_t /*input*/) {
    // The key that always wins or always loses. Both ends of the range are the keys of NaNs.
    constexpr Key kNanKey = IsMax == SkipsNan ? hwy::LimitsMin<Key>() : hwy::LimitsMax<Key>();
    const auto bits = as<Key>(elements);
    return {hn::IfThenElse(is_nan<Layout, Key>(bits), splat<Key>(kNanKey), invert_negative(bits))};
  }

  HWY_INLINE static Bytes narrow(const Wide& wide, size_t /*input_count*/) {
    const auto bits = invert_negative(wide[0]);
    return as<uint8_t>(quiet_where_nan<Layout, Key>(bits, bits));
  }

 private:
  HWY_INLINE static Vec<Key> invert_negative(Vec<Key> bits) {
    const auto is_negative = hn::Lt(bits, splat<Key>(0));
    return hn::Xor(bits, hn::IfThenElseZero(is_negative, splat<Key>(hwy::LimitsMax<Key>())));
  }
};

template <typename Key, FloatLayout Layout>
FoldKernel find_float(rf_op op) {
  switch (op) {
    case RF_MIN:
      return kernel<FloatExtremum<Key, Layout, false, false>>;
    case RF_MAX:
      return kernel<FloatExtremum<Key, Layout, true, false>>;
    case RF_MINNUM:
      return kernel<FloatExtremum<Key, Layout, false, true>>;
    case RF_MAXNUM:
      return kernel<FloatExtremum<Key, Layout, true, true>>;
    default:
      return nullptr;
  }
}

template <typename Lane>
FoldKernel find_integer(rf_op op) {
  if (op == RF_MIN || op == RF_MINNUM) return kernel<Extremum<Lane, false>>;
  if (op == RF_MAX || op == RF_MAXNUM) return kernel<Extremum<Lane, true>>;
  return nullptr;
}

FoldKernel find(rf_dtype dtype, rf_op op) {
  switch (dtype) {
    case RF_I8:
      return find_integer<int8_t>(op);
    case RF_U8:
      return find_integer<uint8_t>(op);
    case RF_I16:
      return find_integer<int16_t>(op);
    case RF_U16:
      return find_integer<uint16_t>(op);
    case RF_I32:
      return find_integer<int32_t>(op);
    case RF_U32:
      return find_integer<uint32_t>(op);
    case RF_I64:
      return find_integer<int64_t>(op);
    case RF_U64:
      return find_integer<uint64_t>(op);
    case RF_F8E4M3FN:
      return find_float<int8_t, kF8E4M3FnLayout>(op);
    case RF_F8E5M2:
      return find_float<int8_t, kF8E5M2Layout>(op);
    case RF_F16:
      return find_float<int16_t, kF16Layout>(op);
    case RF_BF16:
      return find_float<int16_t, kBf16Layout>(op);
    case RF_F32:
      return find_float<int32_t, kF32Layout>(op);
    case RF_F64:
      return find_float<int64_t, kF64Layout>(op);
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
rf::kernels::FoldKernel rf::kernels::find_extremum_kernel(int64_t target, rf_dtype dtype,
                                                          rf_op op) {
  return RF_FOR_TARGET(target, find)(dtype, op);
}
#endif
