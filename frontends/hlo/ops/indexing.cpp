#include "ops/indexing.hpp"

#include <algorithm>

#include "lanes/sweep.hpp"

namespace rf::hlo {

Indexing::Indexing(const Site& site, const Attribute& numbers, const Fields& fields,
                   const Type& operand, const Type& indices, const Type& windowed)
    : window_dims(numbers.integers_of(fields[0])),
      collapsed_dims(numbers.integers_of(fields[1])),
      operand_batching_dims(numbers.integers_of(fields[2])),
      indices_batching_dims(numbers.integers_of(fields[3])),
      index_map(numbers.integers_of(fields[4])) {
  if (const auto given = numbers.find_field("index_vector_dim")) vector_dim = given->integer();
  site.require(is_integer(indices.element), "has indices of type {}", describe(indices));
  site.check_dims("index_vector_dim", {vector_dim}, indices.rank() + 1);
  site.check_dims(fields[0], window_dims, windowed.rank());
  site.require(std::ranges::is_sorted(window_dims), "needs {} in rising order", fields[0]);
  site.check_dims(fmt::format("{} and {}", fields[1], fields[2]),
                  collapsed_dims + operand_batching_dims, operand.rank());
  site.check_dims(fmt::format("{} and {}", fields[4], fields[2]), index_map + operand_batching_dims,
                  operand.rank());
  site.check_dims(fields[3], indices_batching_dims, indices.rank());
  site.require(!contains(indices_batching_dims, vector_dim), "has index_vector_dim in {}",
               fields[3]);
  const Dims batching = pick(operand.shape, operand_batching_dims);
  site.require(batching == pick(indices.shape, indices_batching_dims),
               "batches over {} in its operand, but over {} in its indices", describe(batching),
               describe(pick(indices.shape, indices_batching_dims)));
  const int64_t length = vector_dim < indices.rank() ? indices.shape[vector_dim] : 1;
  site.require(std::ssize(index_map) == length, "has index vectors of {}, but {} in {}", length,
               index_map.size(), fields[4]);

  spanned_dims = others(operand.rank(), collapsed_dims + operand_batching_dims);
  site.require(spanned_dims.size() == window_dims.size(), "needs {} dimensions in {}, but has {}",
               spanned_dims.size(), fields[0], window_dims.size());
  batch_dims = others(windowed.rank(), window_dims);
  batch_shape = pick(indices.shape, others(indices.rank(), {vector_dim}));
  site.require(pick(windowed.shape, batch_dims) == batch_shape,
               "has indices for {} windows, which does not suit {}", describe(batch_shape),
               describe(windowed));
}

Tensor Indexing::index_vectors(const Tensor& indices) const {
  Dims order = others(indices.type.rank(), {vector_dim});
  if (vector_dim < indices.type.rank()) order.push_back(vector_dim);
  return as_indices(indices.transposed(order))
      .reshaped({product(batch_shape), std::ssize(index_map)});
}

Dims Indexing::batch_strides(const Dims& operand_strides) const {
  Dims strides(batch_shape.size());
  for (size_t at = 0; at < indices_batching_dims.size(); ++at) {
    const int64_t dim = indices_batching_dims[at];
    strides[dim > vector_dim ? dim - 1 : dim] = operand_strides[operand_batching_dims[at]];
  }
  return strides;
}

bool has_indexed_kernels(Element element) {
  // Its fp8 saturates, which StableHLO's does not.
  if (is_narrow(element)) return element == Element::kF16 || element == Element::kBf16;
  return kind_of(element) != Kind::kComplex;
}

rf_tensor to_library(const Tensor& tensor) {
  return {tensor.data, dtype_for_copies(tensor.element()), static_cast<int>(tensor.type.rank()),
          tensor.shape().data(), tensor.strides.data()};
}

}  // namespace rf::hlo
