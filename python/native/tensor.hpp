// The arguments of the indexed kernels, as the library takes them.
#pragma once

#include "arguments.hpp"
#include "array.hpp"

namespace rf::python {

// An array with strides in elements. Only one whose strides are not whole elements, such as a field
// of a packed structure, goes through a copy.
class Tensor {
 public:
  explicit Tensor(Array array);
  Tensor(const Tensor&) = delete;
  Tensor& operator=(const Tensor&) = delete;

  // out, or else a new array of that shape for like's owner.
  [[nodiscard]] static Tensor output(nb::handle out, const Tensor& like,
                                     std::span<const int64_t> shape);

  [[nodiscard]] const rf_tensor* get() const { return &tensor_; }
  [[nodiscard]] const Array& array() const { return array_; }
  [[nodiscard]] std::span<const int64_t> shape() const { return array_.view().shape(); }

  // After the call has written it.
  [[nodiscard]] nb::object deliver() const;

 private:
  Array array_;
  std::unique_ptr<std::byte[]> copy_;
  std::array<int64_t, kMostDims> strides_;
  rf_tensor tensor_;
};

[[nodiscard]] rf_tensor_options to_tensor_options(nb::handle out_of_range,
                                                  nb::handle negative_indices, nb::handle threads);
[[nodiscard]] rf_reduction to_reduction(nb::handle reduction);

// Adds a function that takes the arguments of to_tensor_options after the given ones, which must
// have begun those that go by keyword.
template <typename Scope, typename Function, typename... Arguments>
void def_indexed(Scope& scope, const char* name, const char* summary, Function function,
                 const Arguments&... arguments) {
  scope.def(name, function, arguments..., any("out_of_range") = "error",
            any("negative_indices") = true, any("threads") = nb::none(), summary);
}

}  // namespace rf::python
