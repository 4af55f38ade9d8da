#include "data/tensor.hpp"

#include <array>

#include "data/failure.hpp"
#include "data/limits.hpp"

namespace rf::hlo {

Tensor Tensor::allocate(Type type) {
  if (type.is_too_large()) {
    refuse("this needs a {}, but the limit is {} GiB", describe(type), kMostTensorBytes >> 30);
  }
  Dims strides = dense_strides(type.shape);
  auto storage = std::make_shared<Storage>(type.bytes());
  std::byte* const data = storage->data();
  return {std::move(type), std::move(strides), data, std::move(storage)};
}

Tensor Tensor::zeros(Type type) {
  alignas(16) static std::array<std::byte, 16> zero{};
  Dims strides(type.shape.size());
  return {std::move(type), std::move(strides), zero.data(), nullptr};
}

bool Tensor::is_dense() const {
  int64_t expected = 1;
  for (size_t dim = strides.size(); dim-- > 0; expected *= type.shape[dim]) {
    if (type.shape[dim] != 1 && strides[dim] != expected) return type.count() == 0;
  }
  return true;
}

Tensor Tensor::view(Dims shape, Dims new_strides, int64_t offset) const {
  std::byte* const start = product(shape) == 0 ? data : data + offset * width();
  return {{element(), std::move(shape)}, std::move(new_strides), start, storage};
}

Tensor Tensor::transposed(const Dims& permutation) const {
  return view(pick(shape(), permutation), pick(strides, permutation));
}

Tensor Tensor::sliced(const Dims& starts, const Dims& sizes) const {
  int64_t offset = 0;
  for (size_t dim = 0; dim < starts.size(); ++dim) offset += starts[dim] * strides[dim];
  return view(sizes, strides, offset);
}

Tensor Tensor::sliced(int64_t dim, int64_t start, int64_t size, int64_t step) const {
  Dims sizes = shape();
  Dims steps = strides;
  sizes[dim] = size;
  if (size > 1) steps[dim] *= step;
  return view(std::move(sizes), std::move(steps), size == 0 ? 0 : start * strides[dim]);
}

Tensor Tensor::reversed(int64_t dim) const {
  return sliced(dim, shape()[dim] - 1, shape()[dim], -1);
}

Tensor Tensor::repeated(const Dims& shape) const { return view(shape, Dims(shape.size())); }

Tensor Tensor::reshaped(const Dims& shape) const {
  if (is_dense()) return view(shape, dense_strides(shape));
  Dims runs = type.shape;
  Dims run_strides = strides;
  simplify(runs, {&run_strides});
  // Each new dimension must lie within one run.
  Dims new_strides(shape.size());
  for (size_t dim = shape.size(); dim-- > 0;) {
    if (shape[dim] == 1) continue;
    if (runs.back() % shape[dim] != 0) return copied().reshaped(shape);
    new_strides[dim] = run_strides.back();
    run_strides.back() *= shape[dim];
    runs.back() /= shape[dim];
    if (runs.back() != 1) continue;
    runs.pop_back();
    run_strides.pop_back();
  }
  return view(shape, std::move(new_strides));
}

Tensor Tensor::copied() const {
  Tensor result = allocate(type);
  copy(*this, result);
  return result;
}

Tensor Tensor::compact() const {
  return storage && std::cmp_greater(storage->bytes(), 2 * type.bytes()) ? copied() : *this;
}

void simplify(Dims& shape, std::initializer_list<Dims*> strides) {
  size_t kept = 0;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] == 1) continue;
    bool merges = kept > 0;
    for (const Dims* list : strides) {
      merges = merges && (*list)[kept - 1] == (*list)[dim] * shape[dim];
    }
    if (merges) {
      shape[kept - 1] *= shape[dim];
    } else {
      shape[kept++] = shape[dim];
    }
    for (Dims* list : strides) (*list)[kept - 1] = (*list)[dim];
  }
  shape.resize(kept);
  for (Dims* list : strides) list->resize(kept);
}

}  // namespace rf::hlo
