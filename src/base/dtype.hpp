// What is known about each element type and op without looking at data.
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace rf {

enum class TypeClass : uint8_t { kSigned, kUnsigned, kFloat, kBool, kComplex, kOpaque, kPair };

struct DtypeInfo {
  rf_dtype dtype;
  const char* name;
  size_t size;
  TypeClass type_class;
  // For a pair: each half of it starts with one of these, and the rest is padding.
  rf_dtype value_dtype = 0;
  rf_dtype index_dtype = 0;
};

struct OpInfo {
  rf_op op;
  const char* name;
};

// Both tables are in the order of their constants, which count from 1.
inline constexpr auto kDtypes = std::to_array<DtypeInfo>({
    {RF_I8, "i8", 1, TypeClass::kSigned},
    {RF_U8, "u8", 1, TypeClass::kUnsigned},
    {RF_I16, "i16", 2, TypeClass::kSigned},
    {RF_U16, "u16", 2, TypeClass::kUnsigned},
    {RF_I32, "i32", 4, TypeClass::kSigned},
    {RF_U32, "u32", 4, TypeClass::kUnsigned},
    {RF_I64, "i64", 8, TypeClass::kSigned},
    {RF_U64, "u64", 8, TypeClass::kUnsigned},
    {RF_F16, "f16", 2, TypeClass::kFloat},
    {RF_BF16, "bf16", 2, TypeClass::kFloat},
    {RF_F32, "f32", 4, TypeClass::kFloat},
    {RF_F64, "f64", 8, TypeClass::kFloat},
    {RF_F8E4M3FN, "f8e4m3fn", 1, TypeClass::kFloat},
    {RF_F8E5M2, "f8e5m2", 1, TypeClass::kFloat},
    {RF_BOOL, "bool", 1, TypeClass::kBool},
    {RF_COMPLEX64, "complex64", 8, TypeClass::kComplex},
    {RF_COMPLEX128, "complex128", 16, TypeClass::kComplex},
    {RF_BYTE, "byte", 1, TypeClass::kOpaque},
    {RF_F32_I32, "f32_i32", 8, TypeClass::kPair, RF_F32, RF_I32},
    {RF_F64_I32, "f64_i32", 16, TypeClass::kPair, RF_F64, RF_I32},
    {RF_I16_I32, "i16_i32", 8, TypeClass::kPair, RF_I16, RF_I32},
    {RF_I32_I32, "i32_i32", 8, TypeClass::kPair, RF_I32, RF_I32},
    {RF_I64_I32, "i64_i32", 16, TypeClass::kPair, RF_I64, RF_I32},
    {RF_F32_I64, "f32_i64", 16, TypeClass::kPair, RF_F32, RF_I64},
    {RF_F64_I64, "f64_i64", 16, TypeClass::kPair, RF_F64, RF_I64},
    {RF_I64_I64, "i64_i64", 16, TypeClass::kPair, RF_I64, RF_I64},
});

inline constexpr auto kOps = std::to_array<OpInfo>({
    {RF_SUM, "sum"},
    {RF_PROD, "prod"},
    {RF_MIN, "min"},
    {RF_MAX, "max"},
    {RF_AVG, "avg"},
    {RF_MINNUM, "minnum"},
    {RF_MAXNUM, "maxnum"},
    {RF_PREMUL_SUM, "premul_sum"},
    {RF_BAND, "band"},
    {RF_BOR, "bor"},
    {RF_BXOR, "bxor"},
    {RF_LAND, "land"},
    {RF_LOR, "lor"},
    {RF_LXOR, "lxor"},
    {RF_MINLOC, "minloc"},
    {RF_MAXLOC, "maxloc"},
    {RF_USER, "user"},
});

// Each look-up gives nullptr if there is no such entry.
[[nodiscard]] constexpr const DtypeInfo* find_dtype(rf_dtype dtype) {
  return dtype >= 1 && static_cast<size_t>(dtype) <= kDtypes.size() ? &kDtypes[dtype - 1] : nullptr;
}
[[nodiscard]] constexpr const OpInfo* find_op(rf_op op) {
  return op >= 1 && static_cast<size_t>(op) <= kOps.size() ? &kOps[op - 1] : nullptr;
}
[[nodiscard]] const DtypeInfo* find_dtype(std::string_view name);
[[nodiscard]] const OpInfo* find_op(std::string_view name);

[[nodiscard]] constexpr bool is_integer(TypeClass type_class) {
  return type_class == TypeClass::kSigned || type_class == TypeClass::kUnsigned;
}

// Whether op is defined on a class of types, and needs no function from the caller.
[[nodiscard]] constexpr bool has_builtin_op(TypeClass type_class, rf_op op) {
  switch (type_class) {
    case TypeClass::kSigned:
    case TypeClass::kUnsigned:
      return op <= RF_LXOR;
    case TypeClass::kFloat:
      return op <= RF_PREMUL_SUM;
    case TypeClass::kBool:
      return op <= RF_LXOR && op != RF_AVG && op != RF_PREMUL_SUM;
    case TypeClass::kComplex:
      return op == RF_SUM || op == RF_PROD || op == RF_AVG;
    case TypeClass::kOpaque:
      return false;
    case TypeClass::kPair:
      return op == RF_MINLOC || op == RF_MAXLOC;
  }
  return false;
}

[[nodiscard]] constexpr bool has_op(TypeClass type_class, rf_op op) {
  return op == RF_USER || has_builtin_op(type_class, op);
}

// Whether folding in another order than the canonical one can change the result.
[[nodiscard]] constexpr bool order_matters(TypeClass type_class, rf_op op) {
  const bool rounds = type_class == TypeClass::kFloat || type_class == TypeClass::kComplex;
  const bool is_arithmetic = op == RF_SUM || op == RF_PROD || op == RF_AVG || op == RF_PREMUL_SUM;
  return op == RF_USER || (rounds && is_arithmetic);
}

}  // namespace rf
