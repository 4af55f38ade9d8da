// Turns the caller's indices into positions along an axis. Kernels that take positions then depend
// on neither the index type nor the out-of-range policy.
#pragma once

#include <rankfold/rankfold.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/indexed/kernel_list.hpp"

namespace rf::kernels {

struct IndexRule {
  rf_dtype dtype;
  rf_out_of_range out_of_range;
  bool negative_indices;
  int64_t bound;  // The length of the axis. Not 0 with clamp or wrap.
};

[[nodiscard]] constexpr int64_t index_bytes(rf_dtype dtype) { return dtype == RF_I64 ? 8 : 4; }

[[nodiscard]] inline int64_t load_index(rf_dtype dtype, const std::byte* address) {
  if (dtype == RF_I64) {
    int64_t wide = 0;
    std::memcpy(&wide, address, sizeof wide);
    return wide;
  }
  uint32_t narrow = 0;
  std::memcpy(&narrow, address, sizeof narrow);
  return dtype == RF_U32 ? int64_t{narrow} : int64_t{static_cast<int32_t>(narrow)};
}

// In place of a position: the index is outside the axis, and the policy does not bring it inside.
inline constexpr int kOutside = -1;

[[nodiscard]] inline int64_t resolve_index(const IndexRule& rule, int64_t index) {
  if (index < 0 && rule.negative_indices) index += rule.bound;
  if (index >= 0 && index < rule.bound) return index;
  if (rule.out_of_range == RF_INDEX_CLAMP) return std::clamp<int64_t>(index, 0, rule.bound - 1);
  if (rule.out_of_range != RF_INDEX_WRAP) return kOutside;
  const int64_t remainder = index % rule.bound;
  return remainder < 0 ? remainder + rule.bound : remainder;
}

// Resolves count indices that lie stride elements apart, and returns whether none is kOutside.
// positions is int32_t or int64_t, by offset_bits; 32 bits need a bound below 2^31.
// Traits: index_dtype, offset_bits.
using ResolveIndices = bool(const IndexRule& rule, const std::byte* indices, int64_t stride,
                            int64_t count, void* positions);
inline constexpr Routine<ResolveIndices> kResolveIndices{"resolve_indices"};

// The same answer, without the positions. Traits: index_dtype.
using CheckIndices = bool(const IndexRule& rule, const std::byte* indices, int64_t stride,
                          int64_t count);
inline constexpr Routine<CheckIndices> kCheckIndices{"check_indices"};

}  // namespace rf::kernels
