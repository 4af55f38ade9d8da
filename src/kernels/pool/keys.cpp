#include "kernels/pool/keys.hpp"

#include "base/dtype.hpp"
#include "kernels/float_layouts.hpp"

namespace rf::kernels {
namespace {

// Flipping puts the negative NaNs lowest, and the bias wraps exactly those round to the top.
constexpr KeyRule float_rule(FloatLayout layout) {
  const auto highest = static_cast<int64_t>(layout.sign_bit() - 1);
  const auto largest = static_cast<int64_t>(layout.largest_number());
  const int64_t nans = highest - largest;
  return {highest, nans, largest - nans, static_cast<int64_t>(layout.quiet_nan())};
}

}  // namespace

KeyRule key_rule(rf_dtype dtype) {
  const DtypeInfo& type = *find_dtype(dtype);
  const int64_t highest = signed_rule(static_cast<int64_t>(type.size)).top;
  const int64_t lowest = -highest - 1;
  switch (dtype) {
    case RF_F64:
      return float_rule(kF64Layout);
    case RF_F32:
      return float_rule(kF32Layout);
    case RF_BF16:
      return float_rule(kBf16Layout);
    case RF_F16:
      return float_rule(kF16Layout);
    case RF_F8E5M2:
      return float_rule(kF8E5M2Layout);
    case RF_F8E4M3FN:
      return float_rule(kF8E4M3FnLayout);
    case RF_BOOL:
      return {0, lowest, lowest, 1};
    default:
      return {0, type.type_class == TypeClass::kUnsigned ? lowest : 0, highest, 0};
  }
}

}  // namespace rf::kernels
