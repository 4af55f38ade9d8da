#include "tensor.hpp"

namespace rf::python {

Tensor::Tensor(Array array) : array_(std::move(array)) {
  array_.check_known_type();
  const View& view = array_.view();
  const auto unit = static_cast<int64_t>(view.element_bytes);
  tensor_ = {view.data, view.dtype, view.ndim, view.sizes.data(), strides_.data()};
  bool are_whole = true;
  for (int dim = 0; dim < view.ndim; ++dim) {
    strides_[dim] = view.byte_strides[dim] / unit;
    are_whole &= view.sizes[dim] <= 1 || view.byte_strides[dim] % unit == 0;
  }
  if (are_whole) return;
  copy_ = std::make_unique_for_overwrite<std::byte[]>(view.bytes());
  copy_elements(view, view.dense_at(copy_.get()));
  tensor_.data = copy_.get();
  tensor_.strides = nullptr;
}

Tensor Tensor::output(nb::handle out, const Tensor& like, std::span<const int64_t> shape) {
  return Tensor(out.is_none() ? like.array_.make_result(shape) : Array::output(out, "out"));
}

nb::object Tensor::deliver() const {
  if (copy_) copy_elements(array_.view().dense_at(copy_.get()), array_.view());
  return array_.deliver();
}

rf_tensor_options to_tensor_options(nb::handle out_of_range, nb::handle negative_indices,
                                    nb::handle threads) {
  // In the order of rf_out_of_range. Python cannot vouch for indices.
  static constexpr std::array<std::string_view, 4> kPolicies = {"error", "skip", "clamp", "wrap"};
  rf_tensor_options options{};
  options.struct_size = sizeof options;
  options.out_of_range = to_choice(out_of_range, "out_of_range", kPolicies);
  options.negative_indices = to_bool(negative_indices) ? 1 : 0;
  options.threads = threads.is_none() ? 0 : to_int(threads, "threads");
  return options;
}

rf_reduction to_reduction(nb::handle reduction) {
  // In the order of rf_reduction.
  static constexpr std::array<std::string_view, 5> kNames = {"none", "add", "mul", "min", "max"};
  return to_choice(reduction, "reduction", kNames);
}

}  // namespace rf::python
