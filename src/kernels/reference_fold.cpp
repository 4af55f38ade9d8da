#include "kernels/reference_fold.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "kernels/float_mode.hpp"
#include "kernels/reference_narrow_float.hpp"

namespace rf::kernels::reference {
namespace {

template <typename T>
T read(const std::byte* from) {
  T value{};
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void write(T value, std::byte* to) {
  std::memcpy(to, &value, sizeof value);
}

template <typename Real>
Real without_payload(Real value) {
  return std::isnan(value) ? std::numeric_limits<Real>::quiet_NaN() : value;
}

// Signed values are sign-extended, and bool is 0 or 1.
uint64_t load_integer(rf_dtype dtype, const std::byte* element) {
  switch (dtype) {
    case RF_BOOL:
      return read<uint8_t>(element) != 0 ? 1 : 0;
    case RF_I8:
      return static_cast<uint64_t>(read<int8_t>(element));
    case RF_U8:
      return read<uint8_t>(element);
    case RF_I16:
      return static_cast<uint64_t>(read<int16_t>(element));
    case RF_U16:
      return read<uint16_t>(element);
    case RF_I32:
      return static_cast<uint64_t>(read<int32_t>(element));
    case RF_U32:
      return read<uint32_t>(element);
    default:
      return read<uint64_t>(element);
  }
}

void store_integer(const DtypeInfo& type, uint64_t value, std::byte* element) {
  if (type.dtype == RF_BOOL) value = value != 0 ? 1 : 0;
  switch (type.size) {
    case 1:
      write(static_cast<uint8_t>(value), element);
      break;
    case 2:
      write(static_cast<uint16_t>(value), element);
      break;
    case 4:
      write(static_cast<uint32_t>(value), element);
      break;
    default:
      write(value, element);
  }
}

double load_float(rf_dtype dtype, const std::byte* element) {
  switch (dtype) {
    case RF_F32:
      return read<float>(element);
    case RF_F64:
      return read<double>(element);
    case RF_F16:
      return decode(kF16, read<uint16_t>(element));
    case RF_BF16:
      return decode(kBf16, read<uint16_t>(element));
    default:
      return decode(dtype == RF_F8E5M2 ? kF8E5M2 : kF8E4M3Fn, read<uint8_t>(element));
  }
}

void store_float(rf_dtype dtype, double value, std::byte* element) {
  switch (dtype) {
    case RF_F32:
      write(without_payload(static_cast<float>(value)), element);
      break;
    case RF_F64:
      write(without_payload(value), element);
      break;
    case RF_F16:
    case RF_BF16:
      write(static_cast<uint16_t>(encode(dtype == RF_F16 ? kF16 : kBf16, value)), element);
      break;
    default:
      write(static_cast<uint8_t>(encode(dtype == RF_F8E5M2 ? kF8E5M2 : kF8E4M3Fn, value)), element);
  }
}

// Each kind of arithmetic says how an element becomes a Value, how two Values combine, and how
// the fold of all ranks becomes an element again.

struct IntegerArithmetic {
  using Value = uint64_t;
  DtypeInfo type;
  rf_op op;

  [[nodiscard]] Value start(const std::byte* element, const Scale& scale) const {
    const Value value = load_integer(type.dtype, element);
    if (op == RF_LAND || op == RF_LOR || op == RF_LXOR) return value != 0 ? 1 : 0;
    return op == RF_PREMUL_SUM ? value * read<Value>(scale.bytes.data()) : value;
  }

  [[nodiscard]] Value combine(Value a, Value b) const {
    switch (op) {
      case RF_PROD:
        return a * b;
      case RF_MIN:
      case RF_MINNUM:
        return less(a, b) ? a : b;
      case RF_MAX:
      case RF_MAXNUM:
        return less(a, b) ? b : a;
      case RF_BAND:
      case RF_LAND:
        return a & b;
      case RF_BOR:
      case RF_LOR:
        return a | b;
      case RF_BXOR:
      case RF_LXOR:
        return a ^ b;
      default:
        return a + b;
    }
  }

  void finish(Value value, size_t ranks, std::byte* element) const {
    if (op == RF_AVG) {
      value = is_signed()
                  ? static_cast<Value>(static_cast<int64_t>(value) / static_cast<int64_t>(ranks))
                  : value / ranks;
    }
    store_integer(type, value, element);
  }

  [[nodiscard]] bool is_signed() const { return type.type_class == TypeClass::kSigned; }
  [[nodiscard]] bool less(Value a, Value b) const {
    return is_signed() ? static_cast<int64_t>(a) < static_cast<int64_t>(b) : a < b;
  }
};

template <typename Real>
struct FloatArithmetic {
  using Value = Real;
  DtypeInfo type;
  rf_op op;

  [[nodiscard]] Value start(const std::byte* element, const Scale& scale) const {
    const auto value = static_cast<Value>(load_float(type.dtype, element));
    return op == RF_PREMUL_SUM ? value * read<Value>(scale.bytes.data()) : value;
  }

  [[nodiscard]] Value combine(Value a, Value b) const {
    if (op == RF_SUM || op == RF_AVG || op == RF_PREMUL_SUM) return a + b;
    if (op == RF_PROD) return a * b;
    const bool skips_nan = op == RF_MINNUM || op == RF_MAXNUM;
    if (std::isnan(a)) return skips_nan ? b : a;
    if (std::isnan(b)) return skips_nan ? a : b;
    const bool a_is_less = a == b ? std::signbit(a) : a < b;
    return a_is_less == (op == RF_MIN || op == RF_MINNUM) ? a : b;
  }

  void finish(Value value, size_t ranks, std::byte* element) const {
    store_float(type.dtype, op == RF_AVG ? value / static_cast<Value>(ranks) : value, element);
  }
};

// Not std::complex, whose product recovers infinities from NaN.
template <typename Real>
struct ComplexArithmetic {
  struct Value {
    Real re;
    Real im;
  };
  DtypeInfo type;
  rf_op op;

  [[nodiscard]] static Value start(const std::byte* element, const Scale& /*scale*/) {
    return read<Value>(element);
  }

  [[nodiscard]] Value combine(Value a, Value b) const {
    if (op != RF_PROD) return {a.re + b.re, a.im + b.im};
    return {(a.re * b.re) - (a.im * b.im), (a.re * b.im) + (a.im * b.re)};
  }

  void finish(Value value, size_t ranks, std::byte* element) const {
    const auto divisor = static_cast<Real>(op == RF_AVG ? ranks : 1);
    write(Value{without_payload(value.re / divisor), without_payload(value.im / divisor)}, element);
  }
};

// For pairs of a value and an index. Number is double or int64_t, and holds every value exactly.
template <typename Number>
struct LocationArithmetic {
  struct Value {
    Number number;
    int64_t index;
  };
  DtypeInfo type;
  rf_op op;

  [[nodiscard]] Value start(const std::byte* element, const Scale& /*scale*/) const {
    const auto index =
        static_cast<int64_t>(load_integer(type.index_dtype, element + (type.size / 2)));
    if constexpr (std::is_floating_point_v<Number>) {
      return {load_float(type.value_dtype, element), index};
    } else {
      return {static_cast<int64_t>(load_integer(type.value_dtype, element)), index};
    }
  }

  [[nodiscard]] Value combine(Value a, Value b) const {
    if (beats(a.number, b.number)) return a;
    if (beats(b.number, a.number)) return b;
    return a.index <= b.index ? a : b;
  }

  void finish(Value value, size_t /*ranks*/, std::byte* element) const {
    std::memset(element, 0, type.size);
    if constexpr (std::is_floating_point_v<Number>) {
      store_float(type.value_dtype, value.number, element);
    } else {
      store_integer(*find_dtype(type.value_dtype), static_cast<uint64_t>(value.number), element);
    }
    store_integer(*find_dtype(type.index_dtype), static_cast<uint64_t>(value.index),
                  element + (type.size / 2));
  }

  [[nodiscard]] bool beats(Number a, Number b) const {
    if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
    if (op == RF_MAXLOC) std::swap(a, b);
    return a == b ? std::signbit(a) && !std::signbit(b) : a < b;
  }
};

struct Operands {
  std::span<const std::byte* const> inputs;
  std::span<const Scale> scales;
};

// Elements go through the tree in batches, so that they share the cost of the recursion.
constexpr size_t kBatch = 64;

// result[i] = fold(lo, hi) of element first + i.
template <typename Arithmetic>
// NOLINTNEXTLINE(misc-no-recursion): this is the definition of the fold, and it is log2(n) deep.
void fold_ranks(const Arithmetic arithmetic, const Operands& operands, size_t lo, size_t hi,
                size_t first, std::span<typename Arithmetic::Value> result) {
  if (hi - lo == 1) {
    const Scale scale = arithmetic.op == RF_PREMUL_SUM ? operands.scales[lo] : Scale{};
    for (size_t i = 0; i < result.size(); ++i) {
      result[i] =
          arithmetic.start(operands.inputs[lo] + ((first + i) * arithmetic.type.size), scale);
    }
    return;
  }
  const size_t middle = lo + std::bit_floor(hi - lo - 1);
  std::array<typename Arithmetic::Value, kBatch> right{};
  fold_ranks(arithmetic, operands, lo, middle, first, result);
  fold_ranks(arithmetic, operands, middle, hi, first, std::span(right).first(result.size()));
  for (size_t i = 0; i < result.size(); ++i) result[i] = arithmetic.combine(result[i], right[i]);
}

template <typename Arithmetic>
void fold_all(const Arithmetic arithmetic, const Operands& operands, std::byte* output,
              size_t count) {
  const size_t ranks = operands.inputs.size();
  std::array<typename Arithmetic::Value, kBatch> batch{};
  for (size_t first = 0; first < count; first += kBatch) {
    const auto result = std::span(batch).first(std::min(kBatch, count - first));
    fold_ranks(arithmetic, operands, 0, ranks, first, result);
    for (size_t i = 0; i < result.size(); ++i) {
      arithmetic.finish(result[i], ranks, output + ((first + i) * arithmetic.type.size));
    }
  }
}

const DtypeInfo& real_type(rf_dtype dtype) {
  const DtypeInfo* type = find_dtype(dtype);
  if (type == nullptr || type->type_class == TypeClass::kComplex ||
      type->type_class == TypeClass::kOpaque || type->type_class == TypeClass::kPair) {
    throw_invalid("dtype {} is not an integer, float or bool type", dtype);
  }
  return *type;
}

}  // namespace

void fold(rf_dtype dtype, rf_op op, std::span<const std::byte* const> inputs, std::byte* output,
          size_t count, std::span<const Scale> scales) {
  const DtypeInfo* type = find_dtype(dtype);
  if (type == nullptr || find_op(op) == nullptr || !has_builtin_op(type->type_class, op)) {
    throw_invalid("dtype {} has no op {}", dtype, op);
  }
  if (inputs.empty()) throw_invalid("a fold needs at least one input");
  if (op == RF_PREMUL_SUM && scales.size() != inputs.size()) {
    throw_invalid("premul_sum got {} scales for {} inputs", scales.size(), inputs.size());
  }

  const DefaultFloatMode float_mode;
  const Operands operands{.inputs = inputs, .scales = scales};
  if (dtype == RF_COMPLEX64) {
    fold_all(ComplexArithmetic<float>{.type = *type, .op = op}, operands, output, count);
  } else if (dtype == RF_COMPLEX128) {
    fold_all(ComplexArithmetic<double>{.type = *type, .op = op}, operands, output, count);
  } else if (type->value_dtype == RF_F32 || type->value_dtype == RF_F64) {
    fold_all(LocationArithmetic<double>{.type = *type, .op = op}, operands, output, count);
  } else if (type->type_class == TypeClass::kPair) {
    fold_all(LocationArithmetic<int64_t>{.type = *type, .op = op}, operands, output, count);
  } else if (dtype == RF_F64) {
    fold_all(FloatArithmetic<double>{.type = *type, .op = op}, operands, output, count);
  } else if (type->type_class == TypeClass::kFloat) {
    fold_all(FloatArithmetic<float>{.type = *type, .op = op}, operands, output, count);
  } else {
    fold_all(IntegerArithmetic{.type = *type, .op = op}, operands, output, count);
  }
}

double load(rf_dtype dtype, const std::byte* element) {
  const TypeClass type_class = real_type(dtype).type_class;
  if (type_class == TypeClass::kFloat) return load_float(dtype, element);
  const uint64_t value = load_integer(dtype, element);
  return type_class == TypeClass::kSigned ? static_cast<double>(static_cast<int64_t>(value))
                                          : static_cast<double>(value);
}

void store(rf_dtype dtype, double value, std::byte* element) {
  const DtypeInfo& type = real_type(dtype);
  if (type.type_class == TypeClass::kFloat) {
    store_float(dtype, value, element);
  } else if (value < 0) {
    store_integer(type, static_cast<uint64_t>(static_cast<int64_t>(value)), element);
  } else {
    store_integer(type, static_cast<uint64_t>(value), element);
  }
}

}  // namespace rf::kernels::reference
