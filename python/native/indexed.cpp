// Gather, scatter and max-pool.
#include <algorithm>
#include <optional>

#include "bindings.hpp"
#include "placement.hpp"
#include "tensor.hpp"

namespace rf::python {
namespace {

using Object = nb::handle;

// The last of the tensors is the one that the call writes.
template <typename Function, typename... Arguments>
void run(std::initializer_list<const Tensor*> tensors, rf_tensor_options options, Function function,
         Arguments... arguments) {
  Placement placement;
  for (const Tensor* tensor : tensors) placement.add(tensor->array());
  placement.apply_to(options);
  const rf_status status = without_gil([&] { return function(arguments..., &options); });
  // A bad index is reported while the kernel may still be using the arrays.
  if (status != RF_ERROR_OUT_OF_RANGE) check(status);
  placement.hand_back((*std::rbegin(tensors))->array());
  check(status);
}

std::span<const int64_t> to_span(const rf_shape& shape) {
  return {shape.sizes, static_cast<size_t>(shape.ndim)};
}

nb::object gather(Object x, Object indices, Object axis, Object batch_dims, Object out,
                  Object out_of_range, Object negative_indices, Object threads) {
  const rf_tensor_options options = to_tensor_options(out_of_range, negative_indices, threads);
  const Tensor source(Array::input(x, "x"));
  const Tensor index(Array::indices(indices, source.array()));
  const int along = to_int(axis, "axis");
  const int batched = to_int(batch_dims, "batch_dims");
  rf_shape shape{};
  if (out.is_none())
    check(rf_tensor_gather_shape(source.get(), index.get(), along, batched, &shape));
  const Tensor result = Tensor::output(out, source, to_span(shape));
  run({&source, &index, &result}, options, rf_tensor_gather, source.get(), index.get(), along,
      batched, result.get());
  return result.deliver();
}

nb::object gather_elements(Object x, Object indices, Object axis, Object out, Object out_of_range,
                           Object negative_indices, Object threads) {
  const rf_tensor_options options = to_tensor_options(out_of_range, negative_indices, threads);
  const Tensor source(Array::input(x, "x"));
  const Tensor index(Array::indices(indices, source.array()));
  const Tensor result = Tensor::output(out, source, index.shape());
  run({&source, &index, &result}, options, rf_tensor_gather_elements, source.get(), index.get(),
      to_int(axis, "axis"), result.get());
  return result.deliver();
}

nb::object scatter_elements(Object x, Object indices, Object updates, Object axis, Object reduction,
                            Object out, Object out_of_range, Object negative_indices,
                            Object threads) {
  const rf_tensor_options options = to_tensor_options(out_of_range, negative_indices, threads);
  const Tensor source(Array::input(x, "x"));
  const Tensor index(Array::indices(indices, source.array()));
  const Tensor values(Array::input(updates, "updates", &source.array()));
  const Tensor result = Tensor::output(out, source, source.shape());
  run({&source, &index, &values, &result}, options, rf_tensor_scatter_elements, source.get(),
      index.get(), values.get(), to_int(axis, "axis"), to_reduction(reduction), result.get());
  return result.deliver();
}

template <auto kFunction>
nb::object scatter_in_place(Object table, Object indices, Object src, Object reduction,
                            Object out_of_range, Object negative_indices, Object threads) {
  const rf_tensor_options options = to_tensor_options(out_of_range, negative_indices, threads);
  const Tensor target(Array::output(table, "table"));
  const Tensor index(Array::indices(indices, target.array()));
  const Tensor values(Array::input(src, "src", &target.array()));
  run({&target, &index, &values}, options, kFunction, target.get(), index.get(), values.get(),
      to_reduction(reduction));
  return target.deliver();
}

// One size for each spatial dimension, or one for all.
void read_sizes(Object given, const char* name, int ndim, int64_t* sizes) {
  if (given.is_none()) return;
  const std::vector<int64_t> values = PySequence_Check(given.ptr()) != 0
                                          ? to_int64s(given, name)
                                          : std::vector<int64_t>(ndim, to_int64(given, name));
  if (std::ssize(values) != ndim || std::ranges::min(values) < 1) {
    raise_invalid("{} is {}; it should be {} numbers of 1 or more", name, describe(given), ndim);
  }
  std::ranges::copy(values, sizes);
}

void read_padding(Object padding, rf_pool_window& window) {
  if (nb::isinstance<nb::str>(padding)) {
    static constexpr std::array<std::string_view, 3> kNames = {"valid", "same", "same_lower"};
    window.padding = RF_PAD_VALID + to_choice(padding, "padding", kNames);
    // A global window takes none.
    if (window.padding == RF_PAD_VALID && window.is_global != 0) window.padding = RF_PAD_EXPLICIT;
    return;
  }
  const std::vector<nb::object> pairs = to_items(padding, "padding");
  if (std::ssize(pairs) != window.ndim) {
    raise_invalid("padding has {} pairs, but the window has {} dimensions", pairs.size(),
                  window.ndim);
  }
  for (int dim = 0; dim < window.ndim; ++dim) {
    std::tie(window.pad_before[dim], window.pad_after[dim]) =
        to_pair(pairs[dim], "an entry of padding");
  }
}

rf_pool_window read_window(Object given, int x_ndim) {
  rf_pool_window window{};
  window.struct_size = sizeof window;
  window.ndim = std::max(1, x_ndim - 2);
  if (nb::isinstance<nb::str>(given) || given.is_none()) {
    (void)to_choice(given, "window", std::array<std::string_view, 1>{"global"});
    window.is_global = 1;
  } else if (PySequence_Check(given.ptr()) != 0) {
    window.ndim = static_cast<int>(to_items(given, "window").size());
  }
  if (window.ndim < 1 || window.ndim > RF_MAX_POOL_DIMS) {
    raise_invalid("the window has {} dimensions; valid values: 1 to {}", window.ndim,
                  RF_MAX_POOL_DIMS);
  }
  if (window.is_global == 0) read_sizes(given, "window", window.ndim, window.size);
  return window;
}

nb::object max_pool(Object x, Object size, Object strides, Object padding, Object dilations,
                    Object ceil_mode, Object channels_last, Object return_indices, Object out,
                    Object out_of_range, Object negative_indices, Object threads) {
  // Pooling has no indices, but takes their options like the other kernels.
  const rf_tensor_options options = to_tensor_options(out_of_range, negative_indices, threads);
  const Tensor source(Array::input(x, "x"));
  rf_pool_window window = read_window(size, source.get()->ndim);
  read_sizes(strides, "strides", window.ndim, window.strides);
  read_sizes(dilations, "dilations", window.ndim, window.dilations);
  read_padding(padding, window);
  window.ceil_mode = to_bool(ceil_mode) ? 1 : 0;
  window.channels_last = to_bool(channels_last) ? 1 : 0;

  rf_shape shape{};
  check(rf_tensor_max_pool_shape(source.get(), &window, &shape));
  const Tensor result = Tensor::output(out, source, to_span(shape));
  std::optional<Tensor> argmax;
  if (to_bool(return_indices)) argmax.emplace(source.array().make_result(to_span(shape), RF_I64));
  run({&source, &result}, options, rf_tensor_max_pool, source.get(), &window, result.get(),
      argmax ? argmax->get() : nullptr);
  return argmax ? nb::make_tuple(result.deliver(), argmax->deliver()) : result.deliver();
}

}  // namespace

void bind_indexed(nb::module_& module) {
  const auto x = any("x");
  const auto indices = any("indices");
  const auto axis = any("axis") = 0;
  const auto reduction = any("reduction") = "none";
  const auto out = any("out") = nb::none();
  const nb::kw_only keywords;

  def_indexed(module, "gather", "Slices of x along an axis, as numpy.take gives them.", &gather, x,
              indices, axis, any("batch_dims") = 0, out, keywords);
  def_indexed(module, "gather_elements", "out[i][j] = x[indices[i][j]][j], for axis 0.",
              &gather_elements, x, indices, axis, out, keywords);
  def_indexed(module, "scatter_elements",
              "A copy of x with out[indices[i][j]][j] op= updates[i][j], for axis 0.",
              &scatter_elements, x, indices, any("updates"), axis, reduction, out, keywords);
  def_indexed(module, "scatter_rows", "table[indices[r]] op= src[r], in place and in order.",
              &scatter_in_place<rf_tensor_scatter_rows>, any("table"), indices, any("src"),
              reduction, keywords);
  def_indexed(module, "scatter_flat", "table.flat[indices[p]] op= src[p], in place and in order.",
              &scatter_in_place<rf_tensor_scatter_flat>, any("table"), indices, any("src"),
              reduction, keywords);
  def_indexed(module, "max_pool", "The largest value in each window, and optionally its position.",
              &max_pool, x, any("window"), any("strides") = nb::none(), any("padding") = "valid",
              any("dilations") = nb::none(), any("ceil_mode") = false, any("channels_last") = false,
              any("return_indices") = false, out, keywords);
}

}  // namespace rf::python
