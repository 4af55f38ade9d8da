// What nanobind does not declare of DLPack 1.3: the layouts are those of its specification.
#pragma once

#include <nanobind/ndarray.h>
#include <rankfold/rankfold.h>

#include <algorithm>
#include <array>

namespace rf::python::dlpack {

using Tensor = nanobind::dlpack::dltensor;

inline constexpr uint32_t kMajorVersion = 1;
inline constexpr uint64_t kReadOnlyFlag = 1;

// In a capsule "dltensor_versioned". One named "dltensor" begins with the tensor itself.
struct VersionedTensor {
  uint32_t major_version;
  uint32_t minor_version;
  void* manager;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
  Tensor tensor;
};

// In the capsule that a type has as __dlpack_c_exchange_api__.
struct ExchangeApi {
  uint32_t major_version;
  uint32_t minor_version;
  void* older_api;
  std::array<void*, 3> owning_functions;
  // May be null. The shape and strides last only until Python code runs again.
  int (*describe)(void* object, Tensor* out_tensor);
};

[[nodiscard]] constexpr bool is_host_memory(nanobind::dlpack::device device) {
  constexpr int32_t kCpu = 1;
  constexpr int32_t kPinnedByCuda = 3;
  constexpr int32_t kPinnedByRocm = 11;
  return device.device_type == kCpu || device.device_type == kPinnedByCuda ||
         device.device_type == kPinnedByRocm;
}

[[nodiscard]] constexpr bool is_cuda_memory(nanobind::dlpack::device device) {
  constexpr int32_t kCuda = 2;
  constexpr int32_t kManagedByCuda = 13;
  return device.device_type == kCuda || device.device_type == kManagedByCuda;
}

// 0 if rankfold has no such type.
[[nodiscard]] constexpr rf_dtype to_dtype(nanobind::dlpack::dtype type) {
  struct Match {
    uint8_t code;
    uint8_t bits;
    rf_dtype dtype;
  };
  constexpr auto kMatches = std::to_array<Match>({
      {2, 32, RF_F32},
      {4, 16, RF_BF16},
      {2, 16, RF_F16},
      {2, 64, RF_F64},
      {0, 8, RF_I8},
      {0, 16, RF_I16},
      {0, 32, RF_I32},
      {0, 64, RF_I64},
      {1, 8, RF_U8},
      {1, 16, RF_U16},
      {1, 32, RF_U32},
      {1, 64, RF_U64},
      {5, 64, RF_COMPLEX64},
      {5, 128, RF_COMPLEX128},
      {6, 8, RF_BOOL},
      {10, 8, RF_F8E4M3FN},
      {12, 8, RF_F8E5M2},
  });
  const auto* found = std::ranges::find_if(
      kMatches, [&](const Match& one) { return one.code == type.code && one.bits == type.bits; });
  return found == kMatches.end() || type.lanes != 1 ? 0 : found->dtype;
}

}  // namespace rf::python::dlpack
