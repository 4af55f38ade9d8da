#include "ops/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/error.hpp"

namespace rf::ops {
namespace {

// Leaves room to add up a few offsets without overflow.
constexpr int64_t kMostBytes = int64_t{1} << 60;

bool product_fits(int64_t a, int64_t b, int64_t limit, int64_t& product) {
  return !__builtin_mul_overflow(a, b, &product) && product > -limit && product < limit;
}

// Sizes of 0 are left out of the check, so that any of the others can be multiplied.
void read_shape(const rf_tensor& tensor, const char* name, Layout& layout) {
  if (tensor.ndim < 0 || tensor.ndim > RF_MAX_DIMS) {
    throw_invalid("{}.ndim is {}; it must be 0 to {}", name, tensor.ndim, RF_MAX_DIMS);
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) throw_invalid("{}.shape is NULL", name);
  const std::span<const int64_t> sizes(tensor.shape, tensor.ndim);
  int64_t bytes = layout.width();
  layout.count = 1;
  for (const int64_t size : sizes) {
    if (size < 0)
      throw_invalid("{}.shape is [{}]; no size may be negative", name, fmt::join(sizes, ", "));
    if (size != 0 && !product_fits(bytes, size, kMostBytes, bytes)) {
      throw_invalid("{}.shape is [{}], which is 2^60 bytes or more", name, fmt::join(sizes, ", "));
    }
    layout.count *= size;
    layout.shape.push_back(size);
    layout.strides.push_back(0);
  }
}

}  // namespace

Layout read_layout(const rf_tensor& tensor, const char* name) {
  if (find_dtype(tensor.dtype) == nullptr) {
    throw_invalid("{}.dtype is {}, which is no rf_dtype", name, tensor.dtype);
  }
  Layout layout;
  layout.dtype = tensor.dtype;
  read_shape(tensor, name, layout);
  if (layout.count == 0) return layout;

  const int64_t limit = kMostBytes / layout.width();
  int64_t dense_stride = 1;
  for (int dim = layout.ndim() - 1; dim >= 0; --dim) {
    const int64_t size = layout.shape[dim];
    if (size == 1) continue;
    const int64_t stride = tensor.strides == nullptr ? dense_stride : tensor.strides[dim];
    dense_stride *= size;
    layout.strides[dim] = stride;
    int64_t reach = 0;
    const bool fits = product_fits(size - 1, stride, limit, reach);
    if (fits) (reach < 0 ? layout.lowest : layout.highest) += reach;
    if (!fits || layout.highest - layout.lowest >= limit) {
      throw_invalid("{}.strides[{}] is {}, so the tensor spans 2^60 bytes or more", name, dim,
                    stride);
    }
  }
  return layout;
}

std::string describe(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

}  // namespace rf::ops
