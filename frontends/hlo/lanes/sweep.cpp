#include "lanes/sweep.hpp"

#include <algorithm>
#include <span>

namespace rf::hlo {
namespace {

// A shorter row is copied, so that each kernel call has enough to do.
constexpr int64_t kLongRow = 128;

}  // namespace

Reader::Reader(const Tensor& tensor, size_t first_dim)
    : data_(tensor.data),
      width_(tensor.width()),
      shape_(part(tensor.shape(), first_dim, tensor.type.rank())),
      strides_(part(tensor.strides, first_dim, tensor.type.rank())) {
  simplify(shape_, {&strides_});
  if (shape_.empty()) return;
  row_ = shape_.back();
  step_ = strides_.back();
  shape_.pop_back();
  strides_.pop_back();
  position_.resize(shape_.size());
}

int64_t Reader::suggest(int64_t start, int64_t count) const {
  return row_ >= kLongRow && !shape_.empty() ? std::min(count, row_ - start % row_) : count;
}

const void* Reader::read(int64_t start, int64_t count, int64_t offset) {
  int64_t column = start;
  if (!shape_.empty()) {
    column = start % row_;
    start /= row_;
    for (size_t dim = shape_.size(); dim-- > 0; start /= shape_[dim]) {
      position_[dim] = start % shape_[dim];
      offset += position_[dim] * strides_[dim];
    }
  }
  const std::byte* first = data_ + (offset + column * step_) * width_;
  const bool is_in_one_row = column + count <= row_;
  if (count == 1 || (is_in_one_row && step_ == 1)) return first;
  if (!room_) room_ = std::make_shared<Storage>(kLanes * width_);
  const bool is_repeated = is_in_one_row && step_ == 0;
  if (is_repeated && first == repeated_ && count <= repeats_) return room_->data();
  repeated_ = is_repeated ? first : nullptr;
  repeats_ = count;

  for (int64_t done = 0;; column = 0) {
    const int64_t run = std::min(count - done, row_ - column);
    copy_row(data_ + (offset + column * step_) * width_, step_, room_->data() + done * width_, 1,
             run, width_);
    done += run;
    if (done == count) return room_->data();
    size_t dim = shape_.size() - 1;
    for (; ++position_[dim] == shape_[dim]; --dim) {
      position_[dim] = 0;
      offset -= strides_[dim] * (shape_[dim] - 1);
    }
    offset += strides_[dim];
  }
}

void sweep(const LaneFunction& function, const Tensors& inputs, const Tensors& outputs) {
  std::vector<Reader> readers(inputs.begin(), inputs.end());
  std::vector<const void*> from(inputs.size());
  std::vector<void*> to(outputs.size());
  const int64_t total = outputs[0].type.count();
  for (int64_t start = 0, count = 0; start < total; start += count) {
    count = std::min(kLanes, total - start);
    for (const Reader& reader : readers) count = reader.suggest(start, count);
    for (size_t n = 0; n < from.size(); ++n) from[n] = readers[n].read(start, count);
    for (size_t n = 0; n < to.size(); ++n) to[n] = outputs[n].data + start * outputs[n].width();
    function(from.data(), to.data(), count);
  }
}

void fold(const LaneFunction& body, const Tensors& inputs, size_t dims, const Tensors& totals) {
  const size_t arity = inputs.size();
  std::vector<Reader> readers;
  for (const Tensor& input : inputs) readers.emplace_back(input, dims);
  std::vector<const void*> from(2 * arity);
  std::vector<void*> to(arity);
  const int64_t total = totals[0].type.count();
  const int64_t positions = product(part(inputs[0].shape(), 0, dims));
  Dims position(dims);
  Dims offsets(arity);
  for (int64_t start = 0, count = 0; start < total; start += count) {
    count = std::min(kLanes, total - start);
    for (const Reader& reader : readers) count = reader.suggest(start, count);
    for (size_t n = 0; n < arity; ++n) from[n] = to[n] = totals[n].data + start * totals[n].width();
    for (int64_t done = 0; done < positions; ++done) {
      for (size_t n = 0; n < arity; ++n)
        from[arity + n] = readers[n].read(start, count, offsets[n]);
      body(from.data(), to.data(), count);
      for (size_t dim = dims; dim-- > 0;) {
        const int64_t size = inputs[0].shape()[dim];
        const int64_t move = position[dim] + 1 == size ? 1 - size : 1;
        position[dim] += move;
        for (size_t n = 0; n < arity; ++n) offsets[n] += move * inputs[n].strides[dim];
        if (move == 1) break;
      }
    }
  }
}

Tensor evaluate(const Formula& formula, const Tensors& inputs) {
  const Type type = {formula.element(formula.outputs[0]), inputs[0].shape()};
  const auto spare = std::ranges::find_if(inputs, [&](const Tensor& input) {
    return input.element() == type.element && input.is_writable();
  });
  Tensors result = {spare != inputs.end() ? *spare : Tensor::allocate(type)};
  sweep(formula.instantiate(std::min(kLanes, type.count())), inputs, result);
  return std::move(result[0]);
}

Tensor converted(const Tensor& tensor, Element to) {
  if (tensor.element() == to) return tensor;
  // What is dense in another order, such as a transposed matrix, keeps that order.
  Dims order = count_up(0, tensor.type.rank());
  std::ranges::stable_sort(order, std::greater(), [&](int64_t dim) { return tensor.strides[dim]; });
  if (!tensor.transposed(order).is_dense()) order = count_up(0, tensor.type.rank());
  Formula formula;
  formula.outputs = {formula.convert(formula.input(tensor.element()), to)};
  return evaluate(formula, {tensor.transposed(order)}).transposed(inverse(order));
}

Tensor as_indices(const Tensor& integers) {
  Tensor indices = converted(integers, Element::kI64).dense();
  if (integers.element() != Element::kU64) return indices;
  for (int64_t& index : std::span(indices.as<int64_t>(), indices.type.count())) {
    if (index < 0) index = INT64_MAX;
  }
  return indices;
}

}  // namespace rf::hlo
