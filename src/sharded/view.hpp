// A checked tensor with its data, seen as rows.
#pragma once

#include <optional>
#include <span>

#include "ops/layout.hpp"

namespace rf::sharded {

struct View {
  ops::Layout layout;
  std::byte* data = nullptr;

  [[nodiscard]] static View dense(rf_dtype dtype, const ops::Shape& shape, std::byte* data);
  // Of RF_I32 or RF_I64.
  template <typename Index>
  [[nodiscard]] static View of_indices(std::span<Index> indices) {
    ops::Shape shape;
    shape.push_back(std::ssize(indices));
    return dense(sizeof(Index) == sizeof(int32_t) ? RF_I32 : RF_I64, shape,
                 const_cast<std::byte*>(std::as_bytes(indices).data()));
  }

  // The same elements, with that many leading dimensions as one. Nothing if no stride does that.
  [[nodiscard]] std::optional<View> flattened(int dims) const;

  // The rest is about the first dimension, which must exist.
  [[nodiscard]] int64_t rows() const { return layout.shape[0]; }
  [[nodiscard]] int64_t row_bytes() const;
  [[nodiscard]] int64_t row_stride_bytes() const { return layout.strides[0] * layout.width(); }
  [[nodiscard]] bool has_contiguous_rows() const;
  // Dense rows of the same type and shape.
  [[nodiscard]] View like(int64_t count, const std::byte* start) const;
};

}  // namespace rf::sharded
