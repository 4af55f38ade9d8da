#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "kernels/float_layouts.hpp"
#include "kernels/float_mode.hpp"
#include "kernels/fold.hpp"

namespace rf::kernels {
namespace {

template <typename T>
T read(const void* address) {
  T value{};
  std::memcpy(&value, address, sizeof value);
  return value;
}

double decode(const FloatLayout& layout, uint64_t bits) {
  const uint64_t code = bits & (layout.sign_bit() - 1);
  if (code > layout.largest_number()) return std::numeric_limits<double>::quiet_NaN();
  const uint64_t exponent = std::max<uint64_t>(code >> layout.fraction_bits, 1);
  const uint64_t significand = code - ((exponent - 1) << layout.fraction_bits);
  const double magnitude =
      code > layout.largest_finite()
          ? std::numeric_limits<double>::infinity()
          : std::ldexp(static_cast<double>(significand),
                       static_cast<int>(exponent) - layout.bias() - layout.fraction_bits);
  return code == bits ? magnitude : -magnitude;
}

// Straight from the value's own type: a 64-bit integer that went by way of double would round
// twice.
template <typename Factor>
Factor convert(const void* value, rf_dtype value_dtype) {
  switch (value_dtype) {
    case RF_I8:
      return static_cast<Factor>(read<int8_t>(value));
    case RF_U8:
      return static_cast<Factor>(read<uint8_t>(value));
    case RF_I16:
      return static_cast<Factor>(read<int16_t>(value));
    case RF_U16:
      return static_cast<Factor>(read<uint16_t>(value));
    case RF_I32:
      return static_cast<Factor>(read<int32_t>(value));
    case RF_U32:
      return static_cast<Factor>(read<uint32_t>(value));
    case RF_I64:
      return static_cast<Factor>(read<int64_t>(value));
    case RF_U64:
      return static_cast<Factor>(read<uint64_t>(value));
    case RF_F16:
      return static_cast<Factor>(decode(kF16Layout, read<uint16_t>(value)));
    case RF_BF16:
      return static_cast<Factor>(decode(kBf16Layout, read<uint16_t>(value)));
    case RF_F8E4M3FN:
      return static_cast<Factor>(decode(kF8E4M3FnLayout, read<uint8_t>(value)));
    case RF_F8E5M2:
      return static_cast<Factor>(decode(kF8E5M2Layout, read<uint8_t>(value)));
    case RF_F32:
      return static_cast<Factor>(read<float>(value));
    default:
      return static_cast<Factor>(read<double>(value));
  }
}

template <typename Factor>
Scale scale_of(const void* value, rf_dtype value_dtype) {
  const DefaultFloatMode float_mode;
  // volatile keeps the compiler from putting off the conversion until the caller's mode is back.
  const volatile auto converted = convert<Factor>(value, value_dtype);
  const Factor factor = converted;
  Scale scale;
  std::memcpy(scale.bytes.data(), &factor, sizeof factor);
  return scale;
}

}  // namespace

Scale make_scale(rf_dtype dtype, const void* value, rf_dtype value_dtype) {
  const DtypeInfo* data_type = find_dtype(dtype);
  const DtypeInfo* value_type = find_dtype(value_dtype);
  if (data_type == nullptr) throw_invalid("dtype {} is not a type", dtype);
  if (value_type == nullptr) throw_invalid("the scale's dtype {} is not a type", value_dtype);

  const bool integer_value = is_integer(value_type->type_class);
  if (is_integer(data_type->type_class) && integer_value)
    return scale_of<uint64_t>(value, value_dtype);
  if (data_type->type_class == TypeClass::kFloat &&
      (integer_value || value_type->type_class == TypeClass::kFloat)) {
    return dtype == RF_F64 ? scale_of<double>(value, value_dtype)
                           : scale_of<float>(value, value_dtype);
  }
  throw_invalid("{} data cannot take a scale of type {}", data_type->name, value_type->name);
}

}  // namespace rf::kernels
