#include "data/type.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/limits.hpp"

namespace rf::hlo {

int64_t times(int64_t left, int64_t right) {
  constexpr int64_t kHuge = int64_t{1} << 60;
  int64_t result = 0;
  return __builtin_mul_overflow(left, right, &result) ? kHuge : std::min(result, kHuge);
}

int64_t product(const Dims& sizes) {
  int64_t result = 1;
  for (const int64_t size : sizes) result = times(result, size);
  return result;
}

Dims count_up(int64_t first, int64_t end) {
  Dims numbers;
  for (int64_t number = first; number < end; ++number) numbers.push_back(number);
  return numbers;
}

Dims part(const Dims& all, size_t first, size_t end) {
  return {all.begin() + first, all.begin() + end};
}

Dims pick(const Dims& all, const Dims& positions) {
  Dims picked(positions.size());
  for (size_t at = 0; at < positions.size(); ++at) picked[at] = all[positions[at]];
  return picked;
}

Dims operator+(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

bool contains(const Dims& all, int64_t wanted) {
  return std::ranges::find(all, wanted) != all.end();
}

Dims others(int64_t rank, const Dims& listed) {
  Dims rest;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (!contains(listed, dim)) rest.push_back(dim);
  }
  return rest;
}

Dims inverse(const Dims& permutation) {
  Dims inverted(permutation.size());
  for (size_t at = 0; at < permutation.size(); ++at) inverted[permutation[at]] = at;
  return inverted;
}

Dims dense_strides(const Dims& shape) {
  Dims strides(shape.size(), 1);
  for (size_t dim = shape.size(); dim > 1; --dim) {
    strides[dim - 2] = times(strides[dim - 1], shape[dim - 1]);
  }
  return strides;
}

std::string describe(const Dims& dims) { return fmt::format("[{}]", fmt::join(dims, ", ")); }

bool Type::is_too_large() const {
  int64_t room = bytes_of(element);
  for (const int64_t size : shape) room = times(room, std::max<int64_t>(size, 1));
  return room > kMostTensorBytes;
}

std::string describe(const Type& type) {
  return fmt::format("tensor<{}{}{}>", fmt::join(type.shape, "x"), type.shape.empty() ? "" : "x",
                     info(type.element).name);
}

std::string describe(const Types& types) {
  std::string text;
  for (const Type& type : types) text += (text.empty() ? "" : ", ") + describe(type);
  return "(" + text + ")";
}

}  // namespace rf::hlo
