// The arithmetic of reductions, as docs/guarantees.md defines it. Each kind says how a stored
// element becomes a Value, how two Values combine, and how the result is stored again.
#pragma once

#include <type_traits>

#include "cuda/narrow_floats.hpp"

namespace rf::cuda {

template <typename Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;

template <typename Number>
RF_PORTABLE bool is_nan(Number value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

// With -0 < +0.
template <typename Number>
RF_PORTABLE bool is_less(Number left, Number right) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (left == right) return same_bits<BitsOf<Number>>(left) > same_bits<BitsOf<Number>>(right);
  }
  return left < right;
}

template <typename Real>
struct Plain {
  using Stored = Real;

  RF_PORTABLE static Real widen(Real stored) { return stored; }
  RF_PORTABLE static Real narrow(Real value) {
    if constexpr (std::is_floating_point_v<Real>) {
      constexpr auto kNan =
          static_cast<BitsOf<Real>>(sizeof(Real) == 4 ? kF32Nan : 0x7FF8000000000000);
      if (is_nan(value)) return same_bits<Real>(+kNan);
    }
    return value;
  }
};

// Wide holds the sum of kMostFoldInputs elements, or has 64 bits.
template <typename Element, typename Wide, bool IsBool = false>
struct Integers {
  using Stored = Element;
  using Value = Wide;
  using Wrapping = std::make_unsigned_t<Wide>;

  RF_PORTABLE static Value start(Stored stored, rf_op op, uint64_t scale) {
    if (IsBool || (op >= RF_LAND && op <= RF_LXOR)) return stored != 0 ? 1 : 0;
    const auto value = static_cast<Value>(+stored);
    return op == RF_PREMUL_SUM ? combine(value, static_cast<Value>(scale), RF_PROD) : value;
  }
  RF_PORTABLE static Value combine(Value a, Value b, rf_op op) {
    switch (op) {
      case RF_PROD:
        return static_cast<Value>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b));
      case RF_MIN:
      case RF_MINNUM:
        return a < b ? a : b;
      case RF_MAX:
      case RF_MAXNUM:
        return a < b ? b : a;
      case RF_BAND:
        return a & b;
      case RF_BOR:
        return a | b;
      case RF_BXOR:
        return a ^ b;
      default:
        if (IsBool) return a | b;
        return static_cast<Value>(static_cast<Wrapping>(a) + static_cast<Wrapping>(b));
    }
  }
  RF_PORTABLE static Stored finish(Value value, rf_op op, int terms) {
    return static_cast<Stored>(op == RF_AVG ? value / static_cast<Value>(terms) : value);
  }
};

template <typename Format>
struct Floats {
  using Stored = typename Format::Stored;
  using Value = decltype(Format::widen(Stored()));

  RF_PORTABLE static Value start(Stored stored, rf_op op, uint64_t scale) {
    const Value value = Format::widen(stored);
    return op == RF_PREMUL_SUM ? value * same_bits<Value>(static_cast<BitsOf<Value>>(scale))
                               : value;
  }
  RF_PORTABLE static Value combine(Value a, Value b, rf_op op) {
    if (op == RF_SUM) return a + b;
    if (op == RF_PROD) return a * b;
    const bool skips_nan = op == RF_MINNUM || op == RF_MAXNUM;
    if (is_nan(a) || is_nan(b)) return is_nan(a) == skips_nan ? b : a;
    return is_less(a, b) == (op == RF_MIN || op == RF_MINNUM) ? a : b;
  }
  RF_PORTABLE static Stored finish(Value value, rf_op op, int terms) {
    return Format::narrow(op == RF_AVG ? value / static_cast<Value>(terms) : value);
  }
};

template <typename Real>
struct Complexes {
  struct alignas(2 * sizeof(Real)) Stored {
    Real re;
    Real im;
  };
  using Value = Stored;

  RF_PORTABLE static Value start(Stored stored, rf_op /*op*/, uint64_t /*scale*/) { return stored; }
  RF_PORTABLE static Value combine(Value a, Value b, rf_op op) {
    if (op != RF_PROD) return {a.re + b.re, a.im + b.im};
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  RF_PORTABLE static Stored finish(Value value, rf_op op, int terms) {
    using Part = Floats<Plain<Real>>;
    return {Part::finish(value.re, op, terms), Part::finish(value.im, op, terms)};
  }
};

// A value and an index, each at the start of its half. The padding comes out as 0.
template <typename Number, typename Index>
struct Locations {
  using Half = std::conditional_t<sizeof(Number) == 8 || sizeof(Index) == 8, uint64_t, uint32_t>;
  using NumberBits = std::conditional_t<sizeof(Number) == 2, uint16_t, BitsOf<Number>>;
  struct alignas(2 * sizeof(Half)) Stored {
    Half number;
    Half index;
  };
  struct Value {
    Number number;
    Index index;
  };

  RF_PORTABLE static Value start(Stored stored, rf_op /*op*/, uint64_t /*scale*/) {
    return {same_bits<Number>(static_cast<NumberBits>(stored.number)),
            static_cast<Index>(stored.index)};
  }
  RF_PORTABLE static bool beats(Number a, Number b, rf_op op) {
    if (is_nan(a) || is_nan(b)) return !is_nan(b);
    return op == RF_MINLOC ? is_less(a, b) : is_less(b, a);
  }
  RF_PORTABLE static Value combine(Value a, Value b, rf_op op) {
    if (beats(a.number, b.number, op)) return a;
    return beats(b.number, a.number, op) || b.index < a.index ? b : a;
  }
  RF_PORTABLE static Stored finish(Value value, rf_op /*op*/, int /*terms*/) {
    return {same_bits<NumberBits>(Plain<Number>::narrow(value.number)),
            static_cast<std::make_unsigned_t<Index>>(value.index)};
  }
};

// The later value wins, with all its bits.
template <typename Word>
struct Replacements {
  using Stored = Word;
  using Value = Word;

  RF_PORTABLE static Value start(Stored stored, rf_op /*op*/, uint64_t /*scale*/) { return stored; }
  RF_PORTABLE static Value combine(Value /*a*/, Value b, rf_op /*op*/) { return b; }
  RF_PORTABLE static Stored finish(Value value, rf_op /*op*/, int /*terms*/) { return value; }
};

// Each calls visit with the type's kind of arithmetic, if it is among its own.
template <typename Visit>
void with_arithmetic(rf_dtype dtype, const Visit& visit) {
  // clang-format off
  switch (dtype) {
    case RF_BOOL: return visit(Integers<uint8_t, uint32_t, true>());
    case RF_I8: return visit(Integers<int8_t, int32_t>());
    case RF_U8: return visit(Integers<uint8_t, uint32_t>());
    case RF_I16: return visit(Integers<int16_t, int32_t>());
    case RF_U16: return visit(Integers<uint16_t, uint32_t>());
    case RF_I32: return visit(Integers<int32_t, int64_t>());
    case RF_U32: return visit(Integers<uint32_t, uint64_t>());
    case RF_I64: return visit(Integers<int64_t, int64_t>());
    case RF_U64: return visit(Integers<uint64_t, uint64_t>());
    case RF_F16: return visit(Floats<F16>());
    case RF_BF16: return visit(Floats<Bf16>());
    case RF_F32: return visit(Floats<Plain<float>>());
    case RF_F64: return visit(Floats<Plain<double>>());
    case RF_F8E4M3FN: return visit(Floats<F8E4M3Fn>());
    case RF_F8E5M2: return visit(Floats<F8E5M2>());
    case RF_COMPLEX64: return visit(Complexes<float>());
    case RF_COMPLEX128: return visit(Complexes<double>());
    default: return;
  }
  // clang-format on
}

template <typename Visit>
void with_locations(rf_dtype dtype, const Visit& visit) {
  // clang-format off
  switch (dtype) {
    case RF_F32_I32: return visit(Locations<float, int32_t>());
    case RF_F64_I32: return visit(Locations<double, int32_t>());
    case RF_I16_I32: return visit(Locations<int16_t, int32_t>());
    case RF_I32_I32: return visit(Locations<int32_t, int32_t>());
    case RF_I64_I32: return visit(Locations<int64_t, int32_t>());
    case RF_F32_I64: return visit(Locations<float, int64_t>());
    case RF_F64_I64: return visit(Locations<double, int64_t>());
    case RF_I64_I64: return visit(Locations<int64_t, int64_t>());
    default: return;
  }
  // clang-format on
}

}  // namespace rf::cuda
