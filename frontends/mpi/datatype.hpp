// What this library knows of an MPI datatype. Data travels packed, so ranks may lay it out as they
// like.
#pragma once

#include <mpi.h>
#include <rankfold/rankfold.h>

#include <cstddef>
#include <cstdint>

namespace rf::mpi {

// The groups by which MPI says which ops go with which types.
enum class Kind : uint8_t { kOther, kInteger, kFloat, kComplex, kLogical, kByte, kPair };

struct Datatype {
  MPI_Datatype handle;
  int64_t size = 0;  // Packed.
  int64_t extent = 0;
  int64_t true_start = 0;
  int64_t true_extent = 0;
  bool is_run = false;  // One element lies as it is packed, from true_start on.
  // If not 0, packing keeps the padding behind this many bytes of each element.
  int64_t filled_bytes = 0;

  // The one predefined type that it is made of; null if there are several.
  const Datatype* base = nullptr;
  // Of a predefined type. dtype is 0 if rankfold has no kernels for it.
  Kind kind = Kind::kOther;
  rf_dtype dtype = 0;

  // Lasts until the type is freed.
  [[nodiscard]] static const Datatype& of(MPI_Datatype handle);

  [[nodiscard]] bool is_dense(int64_t count) const {
    return size == 0 || count == 0 || (is_run && (extent == size || count == 1));
  }

  void pack(const std::byte* buffer, int64_t count, std::byte* packed) const;
  void unpack(const std::byte* packed, std::byte* buffer, int64_t count) const;
};

// Plain arithmetic would be undefined for MPI_BOTTOM.
[[nodiscard]] inline std::byte* displace(const void* buffer, int64_t bytes) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(buffer) + bytes);
}

}  // namespace rf::mpi
