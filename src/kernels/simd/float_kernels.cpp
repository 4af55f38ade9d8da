// Sums, averages and products of floats and complex numbers.
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/float_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/simd/float_formats-inl.hpp"
#include "kernels/simd/loops-inl.hpp"
#include "kernels/simd/products-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

template <typename Format, rf_op Op>
struct Arithmetic {
  static constexpr size_t kElementSize = Format::kElementSize;
  using Real = Format::Accumulator;
  using Wide = Format::Wide;

  HWY_INLINE static Wide widen(Bytes elements, const FoldArgs& args, size_t input) {
    Wide wide = Format::widen(elements);
    if constexpr (Op == RF_PREMUL_SUM) {
      const auto scale = splat_from<Real>(&args.scales[input]);
      HWY_UNROLL(4)
      for (auto& accumulator : wide) accumulator = hn::Mul(accumulator, scale);
    }
    return wide;
  }

  HWY_INLINE static Vec<Real> combine(Vec<Real> left, Vec<Real> right) {
    return Op == RF_PROD ? hn::Mul(left, right) : hn::Add(left, right);
  }

  HWY_INLINE static Bytes narrow(Wide wide, size_t input_count) {
    if constexpr (Op == RF_AVG) {
      const auto divisor = splat<Real>(static_cast<int32_t>(input_count));
      HWY_UNROLL(4)
      for (auto& accumulator : wide) accumulator = hn::Div(accumulator, divisor);
    }
    return Format::narrow(wide);
  }
};

template <typename Format>
struct ComplexProduct : Arithmetic<Format, RF_PROD> {
  static constexpr size_t kElementSize = 2 * Format::kElementSize;
  using Real = Format::Accumulator;

  HWY_INLINE static Vec<Real> combine(Vec<Real> left, Vec<Real> right) {
    return multiply_complex<Real>(left, right);
  }
};

template <typename Format, Loop SumLoop = Loop::kGeneral, Loop AverageLoop = Loop::kGeneral>
FoldKernel find_real(rf_op op) {
  switch (op) {
    case RF_SUM:
      return kernel<Arithmetic<Format, RF_SUM>, SumLoop>;
    case RF_AVG:
      return kernel<Arithmetic<Format, RF_AVG>, AverageLoop>;
    case RF_PREMUL_SUM:
      return kernel<Arithmetic<Format, RF_PREMUL_SUM>>;
    case RF_PROD:
      return kernel<Arithmetic<Format, RF_PROD>>;
    default:
      return nullptr;
  }
}

template <typename Format>
FoldKernel find_complex(rf_op op) {
  constexpr size_t kSize = 2 * Format::kElementSize;
  switch (op) {
    case RF_SUM:
      return kernel<Arithmetic<Format, RF_SUM>, Loop::kUnrolled, kSize>;
    case RF_AVG:
      return kernel<Arithmetic<Format, RF_AVG>, Loop::kGeneral, kSize>;
    case RF_PROD:
      return kernel<ComplexProduct<Format>>;
    default:
      return nullptr;
  }
}

FoldKernel find(rf_dtype dtype, rf_op op) {
  switch (dtype) {
    case RF_F64:
      return find_real<F64Format, Loop::kUnrolled>(op);
    case RF_F32:
      return find_real<F32Format, Loop::kUnrolled, Loop::kUnrolled>(op);
    case RF_BF16:
      return find_real<Bf16Format, Loop::kUnrolled, Loop::kUnrolled>(op);
    case RF_F16:
      return find_real<F16Format, Loop::kUnrolled>(op);
    case RF_F8E5M2:
      return find_real<F8Format<kF8E5M2Layout>>(op);
    case RF_F8E4M3FN:
      return find_real<F8Format<kF8E4M3FnLayout>>(op);
    case RF_COMPLEX64:
      return find_complex<F32Format>(op);
    case RF_COMPLEX128:
      return find_complex<F64Format>(op);
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
rf::kernels::FoldKernel rf::kernels::find_float_kernel(int64_t target, rf_dtype dtype, rf_op op) {
  return RF_FOR_TARGET(target, find)(dtype, op);
}
#endif
