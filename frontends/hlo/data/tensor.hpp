// A value of a program: a strided view, so that most changes of shape copy nothing.
#pragma once

#include <memory>

#include "data/storage.hpp"
#include "data/type.hpp"

namespace rf::hlo {

struct Tensor {
  Type type;
  Dims strides;  // In elements, of either sign or 0.
  std::byte* data = nullptr;
  // Null if the memory is borrowed. Then it is never written.
  std::shared_ptr<Storage> storage;

  // Dense, and not initialised.
  [[nodiscard]] static Tensor allocate(Type type);
  // All bits are 0. It takes no memory.
  [[nodiscard]] static Tensor zeros(Type type);
  template <typename T>
  [[nodiscard]] static Tensor scalar(Element element, T value) {
    Tensor made = allocate({element, {}});
    *made.as<T>() = value;
    return made;
  }

  [[nodiscard]] Element element() const { return type.element; }
  [[nodiscard]] const Dims& shape() const { return type.shape; }
  [[nodiscard]] int64_t width() const { return bytes_of(type.element); }
  template <typename T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data);
  }

  [[nodiscard]] bool is_dense() const;
  // Dense, and no other value can see a change to it.
  [[nodiscard]] bool is_writable() const { return storage.use_count() == 1 && is_dense(); }

  // Views of the same memory.
  [[nodiscard]] Tensor view(Dims shape, Dims new_strides, int64_t offset = 0) const;
  [[nodiscard]] Tensor transposed(const Dims& permutation) const;
  [[nodiscard]] Tensor sliced(const Dims& starts, const Dims& sizes) const;
  [[nodiscard]] Tensor sliced(int64_t dim, int64_t start, int64_t size, int64_t step = 1) const;
  [[nodiscard]] Tensor reversed(int64_t dim) const;
  // Of a scalar.
  [[nodiscard]] Tensor repeated(const Dims& shape) const;

  // Views where that is possible, and otherwise copies.
  [[nodiscard]] Tensor reshaped(const Dims& shape) const;
  [[nodiscard]] Tensor dense() const { return is_dense() ? *this : copied(); }
  [[nodiscard]] Tensor copied() const;
  [[nodiscard]] Tensor writable() && { return is_writable() ? std::move(*this) : copied(); }
  // A copy if it would keep far more memory alive than it shows.
  [[nodiscard]] Tensor compact() const;
};

using Tensors = std::vector<Tensor>;

// Both have the same shape and width.
void copy(const Tensor& from, const Tensor& to);
// Steps are in elements of that many bytes.
void copy_row(const std::byte* from, int64_t from_step, std::byte* to, int64_t to_step,
              int64_t count, int64_t width);

// Drops the dimensions of size 1, and merges neighbours that all lists of strides allow to.
void simplify(Dims& shape, std::initializer_list<Dims*> strides);

// Calls visit(offset by first, offset by second) for each position, in row-major order.
template <typename Visit>
void for_each_position(const Dims& shape, const Dims& first, const Dims& second,
                       const Visit& visit) {
  if (product(shape) == 0) return;
  Dims position(shape.size());
  for (int64_t one = 0, two = 0;;) {
    visit(one, two);
    size_t dim = shape.size();
    for (; dim > 0 && ++position[dim - 1] == shape[dim - 1]; --dim) {
      position[dim - 1] = 0;
      one -= first[dim - 1] * (shape[dim - 1] - 1);
      two -= second[dim - 1] * (shape[dim - 1] - 1);
    }
    if (dim == 0) return;
    one += first[dim - 1];
    two += second[dim - 1];
  }
}

}  // namespace rf::hlo
