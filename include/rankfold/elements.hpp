// Element types, reductions, and the ranges that calls accept. Include rankfold.hpp, not this.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <type_traits>

namespace rankfold {

enum class Dtype : rf_dtype {
  kI8 = RF_I8,
  kU8 = RF_U8,
  kI16 = RF_I16,
  kU16 = RF_U16,
  kI32 = RF_I32,
  kU32 = RF_U32,
  kI64 = RF_I64,
  kU64 = RF_U64,
  kF16 = RF_F16,
  kBf16 = RF_BF16,
  kF32 = RF_F32,
  kF64 = RF_F64,
  kF8E4M3Fn = RF_F8E4M3FN,
  kF8E5M2 = RF_F8E5M2,
  kBool = RF_BOOL,
  kComplex64 = RF_COMPLEX64,
  kComplex128 = RF_COMPLEX128,
  kByte = RF_BYTE,
  kF32I32 = RF_F32_I32,
  kF64I32 = RF_F64_I32,
  kI16I32 = RF_I16_I32,
  kI32I32 = RF_I32_I32,
  kI64I32 = RF_I64_I32,
  kF32I64 = RF_F32_I64,
  kF64I64 = RF_F64_I64,
  kI64I64 = RF_I64_I64,
};

enum class Op : rf_op {
  kSum = RF_SUM,
  kProd = RF_PROD,
  kMin = RF_MIN,
  kMax = RF_MAX,
  kAvg = RF_AVG,
  kMinNum = RF_MINNUM,
  kMaxNum = RF_MAXNUM,
  kPremulSum = RF_PREMUL_SUM,
  kBitAnd = RF_BAND,
  kBitOr = RF_BOR,
  kBitXor = RF_BXOR,
  kLogicalAnd = RF_LAND,
  kLogicalOr = RF_LOR,
  kLogicalXor = RF_LXOR,
  kMinLoc = RF_MINLOC,
  kMaxLoc = RF_MAXLOC,
};

// Storage for the floats that C++20 lacks. They do no arithmetic.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};
struct Float8E4M3Fn {
  uint8_t bits;
};
struct Float8E5M2 {
  uint8_t bits;
};

// For Op::kMinLoc and Op::kMaxLoc.
template <typename Value, typename Index = int32_t>
struct ValueIndex {
  Value value;
  Index index;

  friend bool operator==(const ValueIndex&, const ValueIndex&) = default;
};

// Specialise this to pass ranges of your own type:
//   template <> struct rankfold::DtypeOf<MyHalf> : rankfold::DtypeIs<rankfold::Dtype::kF16> {};
template <typename T>
struct DtypeOf {};

template <Dtype Value>
using DtypeIs = std::integral_constant<Dtype, Value>;

// clang-format off
template <> struct DtypeOf<signed char> : DtypeIs<Dtype::kI8> {};
template <> struct DtypeOf<unsigned char> : DtypeIs<Dtype::kU8> {};
template <> struct DtypeOf<short> : DtypeIs<Dtype::kI16> {};
template <> struct DtypeOf<unsigned short> : DtypeIs<Dtype::kU16> {};
template <> struct DtypeOf<int> : DtypeIs<Dtype::kI32> {};
template <> struct DtypeOf<unsigned> : DtypeIs<Dtype::kU32> {};
template <> struct DtypeOf<long> : DtypeIs<sizeof(long) == 8 ? Dtype::kI64 : Dtype::kI32> {};
template <> struct DtypeOf<unsigned long> : DtypeIs<sizeof(long) == 8 ? Dtype::kU64 : Dtype::kU32> {};
template <> struct DtypeOf<long long> : DtypeIs<Dtype::kI64> {};
template <> struct DtypeOf<unsigned long long> : DtypeIs<Dtype::kU64> {};
template <> struct DtypeOf<Float16> : DtypeIs<Dtype::kF16> {};
template <> struct DtypeOf<BFloat16> : DtypeIs<Dtype::kBf16> {};
template <> struct DtypeOf<float> : DtypeIs<Dtype::kF32> {};
template <> struct DtypeOf<double> : DtypeIs<Dtype::kF64> {};
template <> struct DtypeOf<Float8E4M3Fn> : DtypeIs<Dtype::kF8E4M3Fn> {};
template <> struct DtypeOf<Float8E5M2> : DtypeIs<Dtype::kF8E5M2> {};
template <> struct DtypeOf<bool> : DtypeIs<Dtype::kBool> {};
template <> struct DtypeOf<std::complex<float>> : DtypeIs<Dtype::kComplex64> {};
template <> struct DtypeOf<std::complex<double>> : DtypeIs<Dtype::kComplex128> {};
template <> struct DtypeOf<std::byte> : DtypeIs<Dtype::kByte> {};
template <> struct DtypeOf<ValueIndex<float, int32_t>> : DtypeIs<Dtype::kF32I32> {};
template <> struct DtypeOf<ValueIndex<double, int32_t>> : DtypeIs<Dtype::kF64I32> {};
template <> struct DtypeOf<ValueIndex<int16_t, int32_t>> : DtypeIs<Dtype::kI16I32> {};
template <> struct DtypeOf<ValueIndex<int32_t, int32_t>> : DtypeIs<Dtype::kI32I32> {};
template <> struct DtypeOf<ValueIndex<int64_t, int32_t>> : DtypeIs<Dtype::kI64I32> {};
template <> struct DtypeOf<ValueIndex<float, int64_t>> : DtypeIs<Dtype::kF32I64> {};
template <> struct DtypeOf<ValueIndex<double, int64_t>> : DtypeIs<Dtype::kF64I64> {};
template <> struct DtypeOf<ValueIndex<int64_t, int64_t>> : DtypeIs<Dtype::kI64I64> {};
// Whether char is signed depends on the processor, so it is only copied.
template <> struct DtypeOf<char> : DtypeIs<Dtype::kByte> {};
// clang-format on

namespace detail {

// rf_dtype_size, for use at compile time.
constexpr size_t size_of(Dtype dtype) noexcept {
  switch (dtype) {
    case Dtype::kI16:
    case Dtype::kU16:
    case Dtype::kF16:
    case Dtype::kBf16:
      return 2;
    case Dtype::kI32:
    case Dtype::kU32:
    case Dtype::kF32:
      return 4;
    case Dtype::kI64:
    case Dtype::kU64:
    case Dtype::kF64:
    case Dtype::kComplex64:
    case Dtype::kF32I32:
    case Dtype::kI16I32:
    case Dtype::kI32I32:
      return 8;
    case Dtype::kComplex128:
    case Dtype::kF64I32:
    case Dtype::kI64I32:
    case Dtype::kF32I64:
    case Dtype::kF64I64:
    case Dtype::kI64I64:
      return 16;
    default:
      return 1;
  }
}

template <typename Range>
using Stored = std::remove_reference_t<std::ranges::range_reference_t<Range>>;

template <typename Range>
concept Contiguous = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range>;

template <typename Range>
concept Writable =
    Contiguous<Range> && std::ranges::borrowed_range<Range> && !std::is_const_v<Stored<Range>>;

}  // namespace detail

// A type that DtypeOf knows, and whose size is that of its dtype.
template <typename T>
concept Element = sizeof(T) == detail::size_of(DtypeOf<T>::value);

template <Element T>
inline constexpr Dtype kDtypeOf = DtypeOf<T>::value;

template <typename Range>
using ElementOf = std::ranges::range_value_t<Range>;

// A range that a call reads: a vector, array, span or string of elements.
template <typename Range>
concept Input = detail::Contiguous<const Range> && Element<ElementOf<Range>>;

// A range that a call writes. It must not be a temporary that owns its elements.
template <typename Range>
concept Output = detail::Writable<Range> && Element<ElementOf<Range>>;

template <typename Range, typename Send>
concept OutputFor = Output<Range> && kDtypeOf<ElementOf<Range>> == kDtypeOf<ElementOf<Send>>;

// Names the type of raw storage for a call: `as<BFloat16>(vector_of_uint16)`. The span is for
// passing to a call; read and write the elements through the range itself.
template <Element T, std::ranges::borrowed_range Range>
  requires detail::Contiguous<Range> && (sizeof(ElementOf<Range>) == sizeof(T))
[[nodiscard]] auto as(Range&& range) noexcept {
  using Target = std::conditional_t<std::is_const_v<detail::Stored<Range>>, const T, T>;
  return std::span<Target>(reinterpret_cast<Target*>(std::ranges::data(range)),
                           std::ranges::size(range));
}

}  // namespace rankfold
