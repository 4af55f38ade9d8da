// The types of tensors, and lists of sizes, strides and dimension numbers.
#pragma once

#include <string>
#include <vector>

#include "data/element.hpp"

namespace rf::hlo {

using Dims = std::vector<int64_t>;

// These stop growing at 2^60, far beyond every limit.
[[nodiscard]] int64_t times(int64_t left, int64_t right);
[[nodiscard]] int64_t product(const Dims& sizes);

[[nodiscard]] Dims count_up(int64_t first, int64_t end);
[[nodiscard]] Dims part(const Dims& all, size_t first, size_t end);
[[nodiscard]] Dims pick(const Dims& all, const Dims& positions);
[[nodiscard]] Dims operator+(Dims front, const Dims& back);
[[nodiscard]] bool contains(const Dims& all, int64_t wanted);
// The numbers below rank that are not listed.
[[nodiscard]] Dims others(int64_t rank, const Dims& listed);
[[nodiscard]] Dims inverse(const Dims& permutation);
[[nodiscard]] Dims dense_strides(const Dims& shape);
// Such as "[2, 3]".
[[nodiscard]] std::string describe(const Dims& dims);

struct Type {
  Element element = Element::kBool;
  Dims shape;

  [[nodiscard]] int64_t rank() const { return std::ssize(shape); }
  [[nodiscard]] int64_t count() const { return product(shape); }
  [[nodiscard]] int64_t bytes() const { return times(count(), bytes_of(element)); }
  // An empty tensor is judged as if its sizes of 0 were 1, so that its strides have a bound too.
  [[nodiscard]] bool is_too_large() const;
  bool operator==(const Type&) const = default;
};

using Types = std::vector<Type>;

// Such as "tensor<2x3xf32>".
[[nodiscard]] std::string describe(const Type& type);
[[nodiscard]] std::string describe(const Types& types);

}  // namespace rf::hlo
