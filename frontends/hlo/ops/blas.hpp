// The system's CBLAS. It is loaded at its first use, since linking one would start its threads in
// every command and every Python that imports rankfold.
#pragma once

#include <string>

#include "data/element.hpp"

namespace rf::hlo {

// Row-major, or else column-major.
struct BlasMatrix {
  const void* data;
  bool is_transposed;
  int leading_size;
};

// Whether there is one, and it takes that type.
[[nodiscard]] bool has_blas(Element element);
// product = left * right, where product is dense.
void blas_multiply(Element element, int rows, int columns, int depth, const BlasMatrix& left,
                   const BlasMatrix& right, void* product, int threads);
// Its name, or why there is none.
[[nodiscard]] std::string describe_blas();

}  // namespace rf::hlo
