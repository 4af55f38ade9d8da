// Pooling compares keys: signed integers of an element's width that are ordered as the elements
// are, with -0 below +0 and every NaN above infinity. So all types of one width share their
// kernels.
#pragma once

#include <rankfold/rankfold.h>

#include <cstdint>

namespace rf::kernels {

// key = (bits < 0 ? bits ^ flip : bits) - bias, which wraps. Each field is cut to the key's width.
struct KeyRule {
  int64_t flip;
  int64_t bias;
  // Keys above top are equal to each other, and stand for the bits `beyond`: NaN, or true.
  int64_t top;
  int64_t beyond;
};

// dtype is ordered.
[[nodiscard]] KeyRule key_rule(rf_dtype dtype);

// Leaves integers of this many bytes as they are.
[[nodiscard]] constexpr KeyRule signed_rule(int64_t width) {
  return {0, 0, static_cast<int64_t>((uint64_t{1} << ((8 * width) - 1)) - 1), 0};
}

}  // namespace rf::kernels
