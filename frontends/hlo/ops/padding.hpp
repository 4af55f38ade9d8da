// Padding around and between elements. That at the edges may be negative, and then cuts.
#pragma once

#include "data/tensor.hpp"

namespace rf::hlo {

struct Padding {
  [[nodiscard]] Dims padded_shape(const Dims& shape) const;
  // value is a scalar. The result is the tensor itself if there is no padding.
  [[nodiscard]] Tensor apply(const Tensor& tensor, const Tensor& value) const;

  Dims low;
  Dims high;
  Dims interior;
};

}  // namespace rf::hlo
