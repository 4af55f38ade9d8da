// Between f32 and the floats that are narrower, with the rounding of the CPU's kernels.
#pragma once

#include "cuda/launch.hpp"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

namespace rf::cuda {

inline constexpr uint32_t kF32Infinity = 0x7F800000;
inline constexpr uint32_t kF32Nan = 0x7FC00000;

// Codes are without their sign. Those above the largest finite one are NaN, but for an infinity.
template <typename Word, int FractionBits, uint32_t LargestFinite, bool HasInfinity, bool Saturates,
          uint32_t QuietNan>
struct NarrowFloat {
  using Stored = Word;
  static constexpr int kSignBit = 8 * sizeof(Word) - 1;
  static constexpr int kDropped = 23 - FractionBits;
  static constexpr uint32_t kBias = (1U << (kSignBit - FractionBits - 1)) - 1;
  static constexpr uint32_t kRebias = (127 - kBias) << 23;
  // The f32 whose last place is that of a subnormal, so that adding it rounds to one.
  static constexpr uint32_t kRounder = (127 + 24 - kBias - FractionBits) << 23;

  RF_PORTABLE static float widen(Word stored) {
    const uint32_t code = stored & ((1U << kSignBit) - 1);
    uint32_t size = (code << kDropped) + kRebias;
    if (code < (1U << FractionBits)) {
      size = same_bits<uint32_t>(same_bits<float>(kRounder + code) - same_bits<float>(+kRounder));
    }
    if (code > LargestFinite)
      size = HasInfinity && code == LargestFinite + 1 ? kF32Infinity : kF32Nan;
    return same_bits<float>(size | (static_cast<uint32_t>(stored) >> kSignBit << 31));
  }

  RF_PORTABLE static Word narrow(float value) {
    const auto bits = same_bits<uint32_t>(value);
    const uint32_t size = bits & 0x7FFFFFFF;
    if (size > kF32Infinity) return QuietNan;
    uint32_t code =
        (size - kRebias + (1U << (kDropped - 1)) - 1 + ((size >> kDropped) & 1)) >> kDropped;
    if (size < kRebias + (1U << 23)) {
      code = same_bits<uint32_t>(same_bits<float>(size) + same_bits<float>(+kRounder)) - kRounder;
    }
    const bool may_be_infinite = HasInfinity && (!Saturates || size == kF32Infinity);
    const uint32_t most = may_be_infinite ? LargestFinite + 1 : LargestFinite;
    return static_cast<Word>((code < most ? code : most) | (bits >> 31 << kSignBit));
  }
};

using F8E4M3Fn = NarrowFloat<uint8_t, 3, 0x7E, false, true, 0x7F>;
using F8E5M2 = NarrowFloat<uint8_t, 2, 0x7B, true, true, 0x7E>;

// A device has instructions for these.
struct F16 {
  using Stored = uint16_t;
  using ByBits = NarrowFloat<uint16_t, 10, 0x7BFF, true, false, 0x7E00>;

  RF_PORTABLE static float widen(uint16_t stored) {
#ifdef __CUDA_ARCH__
    return __half2float(__ushort_as_half(stored));
#else
    return ByBits::widen(stored);
#endif
  }
  RF_PORTABLE static uint16_t narrow(float value) {
#ifdef __CUDA_ARCH__
    return isnan(value) ? 0x7E00 : __half_as_ushort(__float2half_rn(value));
#else
    return ByBits::narrow(value);
#endif
  }
};

struct Bf16 {
  using Stored = uint16_t;

  RF_PORTABLE static float widen(uint16_t stored) {
    return same_bits<float>(uint32_t{stored} << 16);
  }
  RF_PORTABLE static uint16_t narrow(float value) {
    const auto bits = same_bits<uint32_t>(value);
    if ((bits & 0x7FFFFFFF) > kF32Infinity) return kF32Nan >> 16;
    return static_cast<uint16_t>((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
  }
};

}  // namespace rf::cuda
