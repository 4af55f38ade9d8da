// Sums, products and averages of integers. Only the average depends on signedness.
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/integer_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/simd/loops-inl.hpp"
#include "kernels/simd/products-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

template <typename Lane>
struct Sum : SameWidth<Lane> {
  HWY_INLINE static Vec<Lane> combine(Vec<Lane> left, Vec<Lane> right) {
    return hn::Add(left, right);
  }
};

template <typename Lane>
struct Product : SameWidth<Lane> {
  HWY_INLINE static Vec<Lane> combine(Vec<Lane> left, Vec<Lane> right) {
    return multiply<Lane>(left, right);
  }
};

template <typename Lane>
struct PremulSum : Sum<Lane> {
  HWY_INLINE static Sum<Lane>::Wide widen(Bytes elements, const FoldArgs& args, size_t input) {
    const auto scale = std::bit_cast<uint64_t>(args.scales[input]);
    return {multiply<Lane>(as<Lane>(elements), splat<Lane>(scale))};
  }
};

// Sums of elements narrower than 64 bits never wrap, and they fit the fraction of a float. Such a
// quotient cannot round up to the next integer, so a float division is exact once truncated.
template <typename Element>
struct NarrowAverage {
  static constexpr size_t kElementSize = sizeof(Element);
  using Lane = std::conditional_t<kElementSize == 1, uint32_t, uint64_t>;
  using Real = hwy::MakeFloat<Lane>;
  using Wide = std::array<Vec<Lane>, sizeof(Lane) / kElementSize>;

  static constexpr int kBits = 8 * kElementSize;
  static constexpr Lane kMask = (Lane{1} << kBits) - 1;
  // Signed elements have this added, which makes them unsigned.
  static constexpr Lane kBias = std::is_signed_v<Element> ? Lane{1} << (kBits - 1) : 0;
  // From here to twice this, a Real's fraction bits count in ones.
  static constexpr Real kUnitBinade = hwy::MantissaEnd<Real>();
  static_assert(kMask * kMaxFoldInputs < static_cast<Lane>(kUnitBinade));

  HWY_INLINE static Wide widen(Bytes elements, const FoldArgs& /*args*/, size_t /*input*/) {
    auto rest = as<Lane>(toggle_bias(elements));
    Wide wide;
    HWY_UNROLL(4)
    for (auto& accumulator : wide) {
      accumulator = hn::And(rest, splat<Lane>(kMask));
      rest = hn::ShiftRight<kBits>(rest);
    }
    return wide;
  }

  HWY_INLINE static Vec<Lane> combine(Vec<Lane> left, Vec<Lane> right) {
    return hn::Add(left, right);
  }

  HWY_INLINE static Bytes narrow(const Wide& wide, size_t input_count) {
    const auto count = static_cast<Real>(static_cast<int32_t>(input_count));
    auto packed = splat<Lane>(0);
    HWY_UNROLL(4)
    for (size_t i = wide.size(); i > 0; --i) {
      const auto offset_sum = hn::Or(as<Real>(wide[i - 1]), splat<Real>(kUnitBinade));
      const auto sum = hn::Sub(offset_sum, splat<Real>(kUnitBinade + (count * kBias)));
      const auto mean = hn::Trunc(hn::Div(sum, splat<Real>(count)));
      const auto biased = as<Lane>(hn::Add(mean, splat<Real>(kUnitBinade + kBias)));
      packed = hn::Or(hn::ShiftLeft<kBits>(packed), hn::And(biased, splat<Lane>(kMask)));
    }
    return toggle_bias(as<uint8_t>(packed));
  }

 private:
  HWY_INLINE static Bytes toggle_bias(Bytes elements) {
    return hn::Xor(elements, as<uint8_t>(splat<std::make_unsigned_t<Element>>(kBias)));
  }
};

// No instruction set divides 64-bit lanes.
template <typename Element>
struct WideAverage : Sum<uint64_t> {
  HWY_INLINE static Bytes narrow(const Wide& wide, size_t input_count) {
    HWY_ALIGN std::array<Element, kVectorSize / sizeof(Element)> sums;
    hn::Store(as<Element>(wide[0]), Tag<Element>(), sums.data());
    for (Element& sum : sums) sum /= static_cast<Element>(input_count);
    return as<uint8_t>(hn::Load(Tag<Element>(), sums.data()));
  }
};

template <typename Element>
using Average =
    std::conditional_t<sizeof(Element) == 8, WideAverage<Element>, NarrowAverage<Element>>;

template <typename Element>
FoldKernel find_op(rf_op op) {
  using Lane = std::make_unsigned_t<Element>;
  switch (op) {
    case RF_SUM:
      return kernel<Sum<Lane>>;
    case RF_PROD:
      return kernel<Product<Lane>>;
    case RF_PREMUL_SUM:
      return kernel<PremulSum<Lane>>;
    case RF_AVG:
      return kernel<Average<Element>>;
    default:
      return nullptr;
  }
}

FoldKernel find(rf_dtype dtype, rf_op op) {
  switch (dtype) {
    case RF_I8:
      return find_op<int8_t>(op);
    case RF_U8:
      return find_op<uint8_t>(op);
    case RF_I16:
      return find_op<int16_t>(op);
    case RF_U16:
      return find_op<uint16_t>(op);
    case RF_I32:
      return find_op<int32_t>(op);
    case RF_U32:
      return find_op<uint32_t>(op);
    case RF_I64:
      return find_op<int64_t>(op);
    case RF_U64:
      return find_op<uint64_t>(op);
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
rf::kernels::FoldKernel rf::kernels::find_integer_kernel(int64_t target, rf_dtype dtype, rf_op op) {
  return RF_FOR_TARGET(target, find)(dtype, op);
}
#endif
