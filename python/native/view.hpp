// Where the elements of an array lie. Nothing here needs the GIL.
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <cstddef>
#include <span>

namespace rf::python {

inline constexpr int kMostDims = 32;

[[nodiscard]] size_t product(std::span<const int64_t> sizes);

struct View {
  std::byte* data = nullptr;
  rf_dtype dtype = 0;  // 0 for a type that rankfold can only copy.
  size_t element_bytes = 0;
  int ndim = 0;
  std::array<int64_t, kMostDims> sizes;
  std::array<int64_t, kMostDims> byte_strides;

  [[nodiscard]] std::span<const int64_t> shape() const {
    return {sizes.data(), static_cast<size_t>(ndim)};
  }
  [[nodiscard]] size_t count() const;
  [[nodiscard]] size_t bytes() const { return count() * element_bytes; }

  // A scalar is one row.
  [[nodiscard]] int64_t rows() const { return ndim == 0 ? 1 : sizes[0]; }
  [[nodiscard]] std::span<const int64_t> row_shape() const {
    return shape().subspan(ndim == 0 ? 0 : 1);
  }
  [[nodiscard]] size_t row_count() const;

  [[nodiscard]] bool is_dense() const;
  // Whether the stretches of memory over which the two are spread meet.
  [[nodiscard]] bool may_overlap(const View& other) const;
  // As after a broadcast.
  [[nodiscard]] bool repeats_elements() const;
  // The same shape and type, in row-major order at that address.
  [[nodiscard]] View dense_at(std::byte* address) const;
};

// Both have the same shape and type.
void copy_elements(const View& from, const View& to);

}  // namespace rf::python
