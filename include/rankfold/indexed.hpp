// Gather, scatter and max-pool. Include rankfold.hpp, not this. Calls that fail throw Error.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <cstddef>
#include <memory>
#include <rankfold/error.hpp>
#include <rankfold/tensor.hpp>
#include <rankfold/tensor_options.hpp>
#include <span>
#include <string_view>
#include <type_traits>

namespace rankfold {
namespace detail {

// An argument in the form that the C ABI takes. It lasts until the end of the call.
template <typename Struct>
struct ByAddress {
  Struct value;
  operator const Struct*() const noexcept { return &value; }
};

template <typename Void>
ByAddress<rf_tensor> c_argument(const BasicTensor<Void>& tensor) {
  return {tensor.to_c()};
}
inline ByAddress<rf_pool_window> c_argument(const PoolWindow& window) { return {to_c(window)}; }
inline ByAddress<rf_tensor_options> c_argument(const TensorOptions& options) {
  return {to_c(options)};
}
inline rf_reduction c_argument(Reduction reduction) { return static_cast<rf_reduction>(reduction); }
template <typename Scalar>
  requires std::is_scalar_v<Scalar>
Scalar c_argument(Scalar value) {
  return value;
}

template <typename Function, typename... Arguments>
void call_c(Function function, const Arguments&... arguments) {
  check(function(c_argument(arguments)...));
}

template <typename Function, typename... Arguments>
Dims ask_shape(Function function, const Arguments&... arguments) {
  rf_shape shape{};
  call_c(function, arguments..., &shape);
  return std::span(shape.sizes, static_cast<size_t>(shape.ndim));
}

}  // namespace detail

inline void gather(const ConstTensor& x, const ConstTensor& indices, int axis, int batch_dims,
                   const Tensor& out, const TensorOptions& options = {}) {
  detail::call_c(rf_tensor_gather, x, indices, axis, batch_dims, out, options);
}

inline void gather(const ConstTensor& x, const ConstTensor& indices, int axis, const Tensor& out,
                   const TensorOptions& options = {}) {
  gather(x, indices, axis, 0, out, options);
}

inline void gather_elements(const ConstTensor& x, const ConstTensor& indices, int axis,
                            const Tensor& out, const TensorOptions& options = {}) {
  detail::call_c(rf_tensor_gather_elements, x, indices, axis, out, options);
}

// In place: out is the same view as x.
inline void scatter_elements(const ConstTensor& x, const ConstTensor& indices,
                             const ConstTensor& updates, int axis, Reduction reduction,
                             const Tensor& out, const TensorOptions& options = {}) {
  detail::call_c(rf_tensor_scatter_elements, x, indices, updates, axis, reduction, out, options);
}

inline void scatter_rows(const Tensor& table, const ConstTensor& indices, const ConstTensor& src,
                         Reduction reduction, const TensorOptions& options = {}) {
  detail::call_c(rf_tensor_scatter_rows, table, indices, src, reduction, options);
}

inline void scatter_flat(const Tensor& table, const ConstTensor& indices, const ConstTensor& src,
                         Reduction reduction, const TensorOptions& options = {}) {
  detail::call_c(rf_tensor_scatter_flat, table, indices, src, reduction, options);
}

inline void max_pool(const ConstTensor& x, const PoolWindow& window, const Tensor& out,
                     const TensorOptions& options = {}) {
  detail::call_c(rf_tensor_max_pool, x, window, out, nullptr, options);
}

inline void max_pool_with_argmax(const ConstTensor& x, const PoolWindow& window, const Tensor& out,
                                 const Tensor& argmax, const TensorOptions& options = {}) {
  detail::call_c(rf_tensor_max_pool, x, window, out, argmax, options);
}

// The shape that out must have.
[[nodiscard]] inline Dims gather_shape(const ConstTensor& x, const ConstTensor& indices, int axis,
                                       int batch_dims = 0) {
  return detail::ask_shape(rf_tensor_gather_shape, x, indices, axis, batch_dims);
}

[[nodiscard]] inline Dims max_pool_shape(const ConstTensor& x, const PoolWindow& window) {
  return detail::ask_shape(rf_tensor_max_pool_shape, x, window);
}

// The data of one run of a plan. Set the fields that its call has.
struct TensorData {
  const void* x = nullptr;
  const void* indices = nullptr;
  const void* updates = nullptr;  // Or src.
  void* out = nullptr;            // Or table.
  void* argmax = nullptr;
  // As in TensorOptions.
  void* stream = nullptr;
  std::span<std::byte> workspace{};
  IndexFault* index_fault = nullptr;
};

// A call that has been checked and planned, for any data of the same types, shapes and strides.
// Each maker takes the arguments of its function. Several threads may run a plan at once.
class TensorPlan {
 public:
  // Empty, as after a move: running it is refused.
  TensorPlan() noexcept = default;

  [[nodiscard]] static TensorPlan gather(const ConstTensor& x, const ConstTensor& indices, int axis,
                                         int batch_dims, const Tensor& out,
                                         const TensorOptions& options = {}) {
    return make(rf_tensor_plan_gather, options, x, indices, axis, batch_dims, out);
  }

  [[nodiscard]] static TensorPlan gather_elements(const ConstTensor& x, const ConstTensor& indices,
                                                  int axis, const Tensor& out,
                                                  const TensorOptions& options = {}) {
    return make(rf_tensor_plan_gather_elements, options, x, indices, axis, out);
  }

  [[nodiscard]] static TensorPlan scatter_elements(const ConstTensor& x, const ConstTensor& indices,
                                                   const ConstTensor& updates, int axis,
                                                   Reduction reduction, const Tensor& out,
                                                   const TensorOptions& options = {}) {
    return make(rf_tensor_plan_scatter_elements, options, x, indices, updates, axis, reduction,
                out);
  }

  [[nodiscard]] static TensorPlan scatter_rows(const Tensor& table, const ConstTensor& indices,
                                               const ConstTensor& src, Reduction reduction,
                                               const TensorOptions& options = {}) {
    return make(rf_tensor_plan_scatter_rows, options, table, indices, src, reduction);
  }

  [[nodiscard]] static TensorPlan scatter_flat(const Tensor& table, const ConstTensor& indices,
                                               const ConstTensor& src, Reduction reduction,
                                               const TensorOptions& options = {}) {
    return make(rf_tensor_plan_scatter_flat, options, table, indices, src, reduction);
  }

  [[nodiscard]] static TensorPlan max_pool(const ConstTensor& x, const PoolWindow& window,
                                           const Tensor& out, const TensorOptions& options = {}) {
    return make(rf_tensor_plan_max_pool, options, x, window, out, nullptr);
  }

  [[nodiscard]] static TensorPlan max_pool_with_argmax(const ConstTensor& x,
                                                       const PoolWindow& window, const Tensor& out,
                                                       const Tensor& argmax,
                                                       const TensorOptions& options = {}) {
    return make(rf_tensor_plan_max_pool, options, x, window, out, argmax);
  }

  void run(const TensorData& data) const {
    rf_tensor_data c_data{};
    c_data.struct_size = sizeof(c_data);
    c_data.x = data.x;
    c_data.indices = data.indices;
    c_data.updates = data.updates;
    c_data.out = data.out;
    c_data.argmax = data.argmax;
    c_data.stream = data.stream;
    c_data.workspace = data.workspace.data();
    c_data.workspace_bytes = data.workspace.size();
    c_data.index_fault = data.index_fault;
    detail::check(rf_tensor_plan_run(plan_.get(), &c_data));
  }

  [[nodiscard]] std::string_view variant() const noexcept {
    return plan_ ? rf_tensor_plan_variant(plan_.get()) : "";
  }
  [[nodiscard]] size_t scratch_bytes() const noexcept {
    return rf_tensor_plan_scratch_bytes(plan_.get());
  }

 private:
  struct Destroy {
    void operator()(rf_tensor_plan* plan) const noexcept { rf_tensor_plan_destroy(plan); }
  };

  template <typename Function, typename... Arguments>
  static TensorPlan make(Function function, const TensorOptions& options,
                         const Arguments&... arguments) {
    TensorPlan plan;
    plan.options_ = std::make_unique<TensorOptions>(options);
    rf_tensor_plan* made = nullptr;
    detail::call_c(function, arguments..., *plan.options_, &made);
    plan.plan_.reset(made);
    return plan;
  }

  std::unique_ptr<TensorOptions> options_;  // The plan keeps calling their parallel_for.
  std::unique_ptr<rf_tensor_plan, Destroy> plan_;
};

}  // namespace rankfold
