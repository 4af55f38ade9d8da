#include "ops/padding.hpp"

#include <algorithm>

namespace rf::hlo {

Dims Padding::padded_shape(const Dims& shape) const {
  Dims sizes = shape;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    sizes[dim] += low[dim] + times(std::max<int64_t>(shape[dim] - 1, 0), interior[dim]) + high[dim];
  }
  return sizes;
}

Tensor Padding::apply(const Tensor& tensor, const Tensor& value) const {
  const Dims none(low.size());
  if (low == none && high == none && interior == none) return tensor;
  Tensor result = Tensor::allocate({tensor.element(), padded_shape(tensor.shape())});
  copy(value.repeated(result.shape()), result);
  Tensor from = tensor;
  Tensor to = result;
  for (size_t dim = 0; dim < low.size(); ++dim) {
    const int64_t step = interior[dim] + 1;
    // How many elements would land before that position.
    const auto count_before = [&](int64_t position) {
      return std::clamp<int64_t>((position - low[dim] + step - 1) / step, 0, tensor.shape()[dim]);
    };
    const int64_t first = count_before(0);
    const int64_t count = count_before(result.shape()[dim]) - first;
    if (count == 0) return result;
    from = from.sliced(dim, first, count);
    to = to.sliced(dim, low[dim] + first * step, count, step);
  }
  copy(from, to);
  return result;
}

}  // namespace rf::hlo
