// From the caller's indices to positions along an axis.
#pragma once

#include "cuda/launch.hpp"

namespace rf::cuda {

inline constexpr int64_t kOutside = -1;

template <typename Offset>
RF_PORTABLE int64_t load_index(const device::Indices& indices, Offset offset) {
  if (indices.dtype == RF_I64) return load<int64_t>(indices.data, offset);
  const auto bits = load<uint32_t>(indices.data, offset);
  return indices.dtype == RF_U32 ? int64_t{bits} : int64_t{static_cast<int32_t>(bits)};
}

// Even an unchecked index is looked at, since a stray access would end the whole context.
RF_PORTABLE int64_t resolve(const device::Indices& indices, int64_t index) {
  const int64_t bound = indices.bound;
  if (index < 0 && indices.counts_from_end) index += bound;
  if (static_cast<uint64_t>(index) < static_cast<uint64_t>(bound)) return index;
  if (indices.out_of_range == RF_INDEX_CLAMP) return index < 0 ? 0 : bound - 1;
  if (indices.out_of_range != RF_INDEX_WRAP) return kOutside;
  const int64_t remainder = index % bound;
  return remainder < 0 ? remainder + bound : remainder;
}

template <typename Offset>
RF_PORTABLE int64_t position_at(const device::Indices& indices, Offset offset) {
  return resolve(indices, load_index(indices, offset));
}

}  // namespace rf::cuda
