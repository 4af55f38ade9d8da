#include "sharded/view.hpp"

#include <algorithm>

namespace rf::sharded {

View View::dense(rf_dtype dtype, const ops::Shape& shape, std::byte* data) {
  const rf_tensor tensor{data, dtype, static_cast<int32_t>(shape.size()), shape.begin(), nullptr};
  return {ops::read_layout(tensor, "scratch"), data};
}

std::optional<View> View::flattened(int dims) const {
  int64_t count = 1;
  int64_t stride = 0;
  for (int dim = dims - 1; dim >= 0; --dim) {
    if (count == 1) stride = layout.strides[dim];
    if (layout.shape[dim] != 1 && layout.strides[dim] != count * stride) return std::nullopt;
    count *= layout.shape[dim];
  }
  View flat = *this;
  flat.layout.shape = flat.layout.strides = {};
  flat.layout.shape.push_back(count);
  flat.layout.strides.push_back(stride);
  for (int dim = dims; dim < layout.ndim(); ++dim) {
    flat.layout.shape.push_back(layout.shape[dim]);
    flat.layout.strides.push_back(layout.strides[dim]);
  }
  return flat;
}

int64_t View::row_bytes() const {
  int64_t bytes = layout.width();
  for (int dim = 1; dim < layout.ndim(); ++dim) bytes *= layout.shape[dim];
  return bytes;
}

bool View::has_contiguous_rows() const {
  if (layout.count == 0) return true;
  int64_t stride = 1;
  for (int dim = layout.ndim() - 1; dim > 0; --dim) {
    if (layout.shape[dim] != 1 && layout.strides[dim] != stride) return false;
    stride *= layout.shape[dim];
  }
  return true;
}

View View::like(int64_t count, const std::byte* start) const {
  ops::Shape shape = layout.shape;
  shape[0] = count;
  return dense(layout.dtype, shape, const_cast<std::byte*>(start));
}

}  // namespace rf::sharded
