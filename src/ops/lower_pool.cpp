// The lowering of max_pool.
#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "base/sizes.hpp"
#include "ops/lowering.hpp"

namespace rf::ops {
namespace {

// Keeps a window's span, which is a product of two fields, far from overflow.
constexpr int64_t kLargestField = std::numeric_limits<int32_t>::max();

void check_window_array(const rf_pool_window& window, const char* name, const int64_t* values,
                        int64_t least) {
  for (int dim = 0; dim < RF_MAX_POOL_DIMS; ++dim) {
    const int64_t value = values[dim];
    if (window.is_global != 0 || dim >= window.ndim) {
      if (value == 0) continue;
      throw_invalid("window.{}[{}] is {}; it must be 0, since {}", name, dim, value,
                    window.is_global != 0 ? "window.is_global is set"
                                          : fmt::format("window.ndim is {}", window.ndim));
    }
    if (value < least || value > kLargestField) {
      throw_invalid("window.{}[{}] is {}; it must be {} to {}", name, dim, value, least,
                    kLargestField);
    }
  }
}

void check_window(const rf_pool_window& window) {
  if (window.ndim < 1 || window.ndim > RF_MAX_POOL_DIMS) {
    throw_invalid("window.ndim is {}; it must be 1 to {}", window.ndim, RF_MAX_POOL_DIMS);
  }
  if (window.padding < 0 || window.padding > RF_PAD_SAME_LOWER) {
    throw_invalid("window.padding is {}, which is no rf_padding", window.padding);
  }
  check_window_array(window, "size", window.size, 1);
  check_window_array(window, "strides", window.strides, 0);
  check_window_array(window, "dilations", window.dilations, 0);
  check_window_array(window, "pad_before", window.pad_before, 0);
  check_window_array(window, "pad_after", window.pad_after, 0);
  if (window.padding == RF_PAD_EXPLICIT) return;
  const char* padding = kPaddingNames[window.padding];
  if (window.is_global != 0)
    throw_invalid("window.padding is {}, but window.is_global is set", padding);
  for (int dim = 0; dim < window.ndim; ++dim) {
    if (window.pad_before[dim] == 0 && window.pad_after[dim] == 0) continue;
    throw_invalid("window.padding is {}, but dimension {} has the explicit pads {} and {}", padding,
                  dim, window.pad_before[dim], window.pad_after[dim]);
  }
}

// The dimension of x at which the spatial ones start.
int first_spatial_dim(const Call& call) {
  check_window(call.window);
  const int channel_dims = call.window.channels_last != 0 ? 1 : 0;
  const int least = call.window.ndim + channel_dims;
  const int most = call.window.ndim + 2;
  const int ndim = call[kX].ndim();
  if (ndim < least || ndim > most) {
    throw_invalid("x.shape is {}; for window.ndim {} it must have {} to {} dimensions",
                  describe(call[kX].shape), call.window.ndim, least, most);
  }
  return ndim - least;
}

// The first output whose window has no cell in the input, or -1.
int64_t first_empty_window(const PooledAxis& axis) {
  // A window that starts in the padding first lands at its start modulo the dilation. Those repeat,
  // so if one of them is past the input, one of the first input + 1 is.
  const int64_t checked = std::min(axis.output, axis.dilation > axis.input ? axis.input + 1 : 1);
  for (int64_t output = 0; output < checked; ++output) {
    const int64_t start = (output * axis.step) - axis.pad_before;
    const auto skipped = start < 0 ? ceil_div(-start, axis.dilation) : 0;
    if (skipped >= axis.window || start + (skipped * axis.dilation) >= axis.input) return output;
  }
  const auto first_past = ceil_div(axis.input + axis.pad_before, axis.step);
  return first_past < axis.output ? first_past : -1;
}

int64_t count_windows(const rf_pool_window& window, int dim, const PooledAxis& axis, int64_t span) {
  const int64_t padded = axis.pad_before + axis.input + window.pad_after[dim];
  if (padded == 0) return 0;
  const int64_t slack = padded - span + (window.ceil_mode != 0 ? axis.step - 1 : 0);
  if (slack < 0) {
    throw_invalid("window.size[{}] is {}, which spans {} cells, but the padded input has {}", dim,
                  axis.window, span, padded);
  }
  const int64_t last = slack / axis.step;
  const bool dropped = window.ceil_mode != 0 && last * axis.step >= axis.pad_before + axis.input;
  return dropped ? last : last + 1;
}

PooledAxis read_axis(const rf_pool_window& window, int dim, int64_t input) {
  if (window.is_global != 0) {
    if (input == 0)
      throw_invalid("window.is_global is set, but spatial dimension {} of x is empty", dim);
    return {.input = input, .window = input};
  }
  PooledAxis axis{.input = input, .window = window.size[dim], .pad_before = window.pad_before[dim]};
  axis.step = window.strides[dim] == 0 ? axis.window : window.strides[dim];
  if (window.dilations[dim] != 0 && axis.window != 1) axis.dilation = window.dilations[dim];
  const int64_t span = ((axis.window - 1) * axis.dilation) + 1;
  if (window.padding == RF_PAD_SAME || window.padding == RF_PAD_SAME_LOWER) {
    axis.output = ceil_div(input, axis.step);
    const int64_t pads = std::max<int64_t>(((axis.output - 1) * axis.step) + span - input, 0);
    axis.pad_before = window.padding == RF_PAD_SAME ? pads / 2 : pads - (pads / 2);
  } else {
    axis.output = count_windows(window, dim, axis, span);
  }
  if (const int64_t empty = first_empty_window(axis); empty >= 0) {
    throw_invalid(
        "window {} of spatial dimension {} lies wholly in padding: window.size is {}, "
        "its dilation {}, and x has {} cells after a padding of {}",
        empty, dim, axis.window, axis.dilation, input, axis.pad_before);
  }
  if (axis.output == 1) axis.step = 1;
  return axis;
}

}  // namespace

Shape pool_shape(const Call& call) {
  Shape shape = call[kX].shape;
  const int first = first_spatial_dim(call);
  for (int dim = 0; dim < call.window.ndim; ++dim) {
    shape[first + dim] = read_axis(call.window, dim, shape[first + dim]).output;
  }
  return shape;
}

PoolProblem lower_pool(const Call& call) {
  const Layout& x = call[kX];
  const DtypeInfo& type = *find_dtype(x.dtype);
  if (!has_op(type.type_class, RF_MAX))
    throw_invalid("x.dtype is {}, which has no order", type.name);
  const Shape shape = pool_shape(call);
  require_dtype(call, kOut, x.dtype);
  require_shape(call, kOut, shape);
  PoolProblem problem{x.dtype, x.width(), call[kOut].count, call.tensors[kArgmax].has_value(), {},
                      {},      {}};
  if (problem.argmax) {
    require_dtype(call, kArgmax, RF_I64);
    require_shape(call, kArgmax, shape);
  }

  const auto strides_of = [&](int dim) {
    return PoolStrides{x.strides[dim], call[kOut].strides[dim],
                       problem.argmax ? call[kArgmax].strides[dim] : 0};
  };
  const int first = first_spatial_dim(call);
  const bool channels_last = call.window.channels_last != 0;
  const int channel_dim = channels_last ? x.ndim() - 1 : first - 1;
  if (channel_dim >= 0) problem.channels = {x.shape[channel_dim], strides_of(channel_dim)};
  if (x.ndim() == call.window.ndim + 2) problem.batch = {x.shape[0], strides_of(0)};
  for (int dim = 0; dim < call.window.ndim; ++dim) {
    PooledAxis& axis = problem.axes[RF_MAX_POOL_DIMS - call.window.ndim + dim];
    axis = read_axis(call.window, dim, x.shape[first + dim]);
    axis.strides = strides_of(first + dim);
  }
  return problem;
}

}  // namespace rf::ops
