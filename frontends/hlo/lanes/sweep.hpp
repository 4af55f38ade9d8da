// Applies functions of lanes to whole tensors of any strides.
#pragma once

#include "lanes/formula.hpp"

namespace rf::hlo {

// Gives runs of a view's elements, in row-major order, as dense arrays.
class Reader {
 public:
  // Of the tensor's dimensions from first_dim on. It must outlive this.
  explicit Reader(const Tensor& tensor, size_t first_dim = 0);

  // How many to read from start on, of at most count, so that long rows need no copy.
  [[nodiscard]] int64_t suggest(int64_t start, int64_t count) const;
  // offset moves the view, in elements. The result lasts until the next read.
  [[nodiscard]] const void* read(int64_t start, int64_t count, int64_t offset = 0);

 private:
  const std::byte* data_;
  int64_t width_;
  Dims shape_;
  Dims strides_;
  Dims position_;
  int64_t row_ = 1;
  int64_t step_ = 1;
  std::shared_ptr<Storage> room_;
  // What the room is filled with, and how far.
  const std::byte* repeated_ = nullptr;
  int64_t repeats_ = 0;
};

// All have one shape, and the outputs are dense.
void sweep(const LaneFunction& function, const Tensors& inputs, const Tensors& outputs);

// totals = body(totals, inputs[position]), for each position of the inputs' first dims in turn. The
// totals are dense, and have the shape of the rest.
void fold(const LaneFunction& body, const Tensors& inputs, size_t dims, const Tensors& totals);

// The formula has one output. It overwrites an input that nothing else refers to, if there is one.
[[nodiscard]] Tensor evaluate(const Formula& formula, const Tensors& inputs);
[[nodiscard]] Tensor converted(const Tensor& tensor, Element to);
// Dense, and as i64. Unsigned values beyond that become the largest.
[[nodiscard]] Tensor as_indices(const Tensor& integers);

}  // namespace rf::hlo
