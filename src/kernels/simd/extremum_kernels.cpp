// min, max, minnum and maxnum of integers and floats, and minloc and maxloc of pairs.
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

// A pair is two signed lanes, which start with a value and an index. Values turns the values into
// lanes of type Key that compare as they do, and back.
template <typename Values, typename Key, typename Index, bool IsMax>
struct Location {
  using Lane = std::conditional_t<(sizeof(Key) > sizeof(Index)), Key, Index>;
  using Wide = SameWidth<Lane>::Wide;
  static constexpr size_t kElementSize = 2 * sizeof(Lane);

  HWY_INLINE static Wide widen(Bytes pairs, const FoldArgs& args, size_t input) {
    const auto keys = as<Lane>(Values::widen(pairs, args, input)[0]);
    return {hn::OddEven(at_top<Index>(as<Lane>(pairs)), at_top<Key>(keys))};
  }

  HWY_INLINE static Vec<Lane> combine(Vec<Lane> left, Vec<Lane> right) {
    const auto lower = hn::VecFromMask(Tag<Lane>(), hn::Lt(right, left));
    const auto higher = hn::VecFromMask(Tag<Lane>(), hn::Gt(right, left));
    const auto wins = IsMax ? higher : lower;
    const auto loses = IsMax ? lower : higher;
    const auto takes = hn::DupEven(hn::Or(wins, hn::AndNot(loses, hn::DupOdd(lower))));
    return hn::IfVecThenElse(takes, right, left);
  }

  HWY_INLINE static Bytes narrow(const Wide& wide, size_t input_count) {
    // The padding holds the key 0, which is that of a value whose bits are all 0.
    const auto values = Values::narrow({as<Key>(from_top<Key>(wide[0]))}, input_count);
    return as<uint8_t>(hn::OddEven(from_top<Index>(wide[0]), as<Lane>(values)));
  }

 private:
  template <typename Field>
  static constexpr int kPaddingBits = 8 * (sizeof(Lane) - sizeof(Field));

  // Shifts the padding out, so that lanes compare as their fields do.
  template <typename Field>
  HWY_INLINE static Vec<Lane> at_top(Vec<Lane> lanes) {
    return hn::ShiftLeft<kPaddingBits<Field>>(lanes);
  }

  template <typename Field>
  HWY_INLINE static Vec<Lane> from_top(Vec<Lane> lanes) {
    return as<Lane>(hn::ShiftRight<kPaddingBits<Field>>(as<hwy::MakeUnsigned<Lane>>(lanes)));
  }
};

template <typename Key, FloatLayout Layout, typename Index>
FoldKernel find_float_pair(rf_op op) {
  using Min = Location<FloatExtremum<Key, Layout, false, false>, Key, Index, false>;
  using Max = Location<FloatExtremum<Key, Layout, true, false>, Key, Index, true>;
  if (op == RF_MINLOC) return kernel<Min>;
  return op == RF_MAXLOC ? kernel<Max> : nullptr;
}

template <typename Value, typename Index>
FoldKernel find_integer_pair(rf_op op) {
  if (op == RF_MINLOC) return kernel<Location<SameWidth<Value>, Value, Index, false>>;
  return op == RF_MAXLOC ? kernel<Location<SameWidth<Value>, Value, Index, true>> : nullptr;
}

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
    case RF_F32_I32:
      return find_float_pair<int32_t, kF32Layout, int32_t>(op);
    case RF_F32_I64:
      return find_float_pair<int32_t, kF32Layout, int64_t>(op);
    case RF_F64_I32:
      return find_float_pair<int64_t, kF64Layout, int32_t>(op);
    case RF_F64_I64:
      return find_float_pair<int64_t, kF64Layout, int64_t>(op);
    case RF_I16_I32:
      return find_integer_pair<int16_t, int32_t>(op);
    case RF_I32_I32:
      return find_integer_pair<int32_t, int32_t>(op);
    case RF_I64_I32:
      return find_integer_pair<int64_t, int32_t>(op);
    case RF_I64_I64:
      return find_integer_pair<int64_t, int64_t>(op);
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
