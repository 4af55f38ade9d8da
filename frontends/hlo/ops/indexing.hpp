// What gather and scatter share: how indices place a window in the operand.
#pragma once

#include "graph/site.hpp"

namespace rf::hlo {

struct Indexing {
  // The names of the attribute's fields, in the order of the members below.
  using Fields = std::array<std::string_view, 5>;

  // windowed is the type of a gather's result, or of a scatter's updates.
  Indexing(const Site& site, const Attribute& numbers, const Fields& fields, const Type& operand,
           const Type& indices, const Type& windowed);

  // As a dense matrix of i64, with a row for each window.
  [[nodiscard]] Tensor index_vectors(const Tensor& indices) const;
  // How far the batching dimensions move a window, for each dimension of batch_shape.
  [[nodiscard]] Dims batch_strides(const Dims& operand_strides) const;

  Dims window_dims;  // Of the windowed tensor.
  Dims collapsed_dims;
  Dims operand_batching_dims;
  Dims indices_batching_dims;
  Dims index_map;

  int64_t vector_dim = 0;
  Dims spanned_dims;  // Of the operand: one for each of window_dims.
  Dims batch_dims;    // Of the windowed tensor.
  Dims batch_shape;
};

// Whether the library's reductions across indices take that type.
[[nodiscard]] bool has_indexed_kernels(Element element);
// It refers to the tensor's shape and strides.
[[nodiscard]] rf_tensor to_library(const Tensor& tensor);

}  // namespace rf::hlo
