// A tensor without its data.
#pragma once

#include <rankfold/rankfold.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/dtype.hpp"
#include "base/inline_vector.hpp"

namespace rf::ops {

using Shape = InlineVector<int64_t, RF_MAX_DIMS>;

// Its element count, and the bytes that it spans, are below 2^60.
struct Layout {
  rf_dtype dtype = 0;
  Shape shape;
  Shape strides;  // In elements; 0 where the size is 1 or the tensor is empty.
  int64_t count = 0;
  // The offsets of the elements at the lowest and highest addresses.
  int64_t lowest = 0;
  int64_t highest = 0;

  [[nodiscard]] int ndim() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] int64_t width() const { return static_cast<int64_t>(find_dtype(dtype)->size); }
  bool operator==(const Layout&) const = default;
};

// Checks everything but the data. Errors call the tensor name.
[[nodiscard]] Layout read_layout(const rf_tensor& tensor, const char* name);

// Such as "[3, 4]".
[[nodiscard]] std::string describe(const Shape& shape);

}  // namespace rf::ops
