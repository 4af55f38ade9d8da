#include "indexed/support/reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <unordered_map>

#include "kernels/reference_fold.hpp"

namespace rf::test {
namespace {

namespace reference = kernels::reference;
using ops::Buffers;
using ops::Call;
using ops::kArgmax;
using ops::kIndices;
using ops::kOut;
using ops::kUpdates;
using ops::kX;
using ops::Op;
using ops::Shape;

template <typename T>
T load(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

int axis_of(const Call& call) { return call.axis < 0 ? call.axis + call[kX].ndim() : call.axis; }

// Nothing if the index stays outside.
std::optional<int64_t> place(const Call& call, const Buffers& buffers, const Shape& position) {
  const std::byte* address = buffers.indices + byte_offset(call[kIndices], position);
  const rf_dtype dtype = call[kIndices].dtype;
  __extension__ using Wide = __int128;
  Wide index = 0;
  if (dtype == RF_I32) index = load<int32_t>(address);
  if (dtype == RF_U32) index = load<uint32_t>(address);
  if (dtype == RF_I64) index = load<int64_t>(address);
  const int64_t bound = index_bound(call);
  if (call.negative_indices && index < 0) index += bound;
  if (call.out_of_range == RF_INDEX_WRAP) index = ((index % bound) + bound) % bound;
  if (call.out_of_range == RF_INDEX_CLAMP) index = std::clamp<Wide>(index, 0, bound - 1);
  if (index < 0 || index >= bound) return {};
  return static_cast<int64_t>(index);
}

void gather(const Call& call, const Buffers& buffers) {
  const int axis = axis_of(call);
  const int index_dims = call[kIndices].ndim();
  const int batch_dims = call.batch_dims < 0 ? call.batch_dims + index_dims : call.batch_dims;
  for_each_position(call[kOut].shape, [&](const Shape& position) {
    Shape in_indices = position;
    Shape in_x = position;
    if (call.op == Op::kGather) {
      const int after_indices = axis + index_dims - batch_dims;
      in_indices = in_x = {};
      for (int dim = 0; dim < after_indices; ++dim) {
        if (dim < batch_dims || dim >= axis) in_indices.push_back(position[dim]);
        if (dim < axis) in_x.push_back(position[dim]);
      }
      in_x.push_back(0);
      for (size_t dim = after_indices; dim < position.size(); ++dim) in_x.push_back(position[dim]);
    }
    std::byte* out = buffers.out + byte_offset(call[kOut], position);
    if (const std::optional<int64_t> index = place(call, buffers, in_indices)) {
      in_x[axis] = *index;
      std::memcpy(out, buffers.x + byte_offset(call[kX], in_x), call[kX].width());
    } else {
      std::memset(out, 0, call[kX].width());
    }
  });
}

// Applies updates one by one. Narrow floats stay in f32 until finish().
class Table {
 public:
  Table(rf_dtype dtype, rf_reduction reduction)
      : type_(*find_dtype(dtype)),
        op_(std::array<rf_op, 5>{0, RF_SUM, RF_PROD, RF_MIN, RF_MAX}[reduction]) {}

  void update(std::byte* cell, const std::byte* value) {
    if (op_ == 0) {
      std::memcpy(cell, value, type_.size);
    } else if (type_.type_class == TypeClass::kFloat && type_.size < sizeof(float)) {
      float& sum = wide_.try_emplace(cell, reference::load(type_.dtype, cell)).first->second;
      const auto term = static_cast<float>(reference::load(type_.dtype, value));
      fold(RF_F32, reinterpret_cast<std::byte*>(&sum), reinterpret_cast<const std::byte*>(&term));
    } else {
      fold(type_.dtype, cell, value);
    }
  }

  void finish() const {
    for (const auto& [cell, sum] : wide_) reference::store(type_.dtype, sum, cell);
  }

 private:
  void fold(rf_dtype dtype, std::byte* cell, const std::byte* value) const {
    reference::fold(dtype, op_, std::array<const std::byte*, 2>{cell, value}, cell, 1);
  }

  DtypeInfo type_;
  rf_op op_;
  std::unordered_map<std::byte*, float> wide_;
};

void scatter(const Call& call, const Buffers& buffers) {
  const ops::Layout& out = call[kOut];
  if (call.op == Op::kScatterElements) {
    for_each_position(out.shape, [&](const Shape& position) {
      std::memmove(buffers.out + byte_offset(out, position),
                   buffers.x + byte_offset(call[kX], position), out.width());
    });
  }
  Table table(out.dtype, call.reduction);
  const Shape& updated = call[call.op == Op::kScatterRows ? kUpdates : kIndices].shape;
  for_each_position(updated, [&](const Shape& position) {
    Shape in_indices = position;
    if (call.op == Op::kScatterRows) {
      in_indices = call[kIndices].shape;
      for (int64_t& size : in_indices) size = size == 1 ? 0 : position[0];
    }
    std::optional<int64_t> index = place(call, buffers, in_indices);
    if (!index) return;
    Shape in_out = position;
    if (call.op == Op::kScatterFlat) {
      in_out = out.shape;
      for (int dim = out.ndim() - 1; dim >= 0; *index /= out.shape[dim--]) {
        in_out[dim] = *index % out.shape[dim];
      }
    } else {
      in_out[call.op == Op::kScatterRows ? 0 : axis_of(call)] = *index;
    }
    table.update(buffers.out + byte_offset(out, in_out),
                 buffers.updates + byte_offset(call[kUpdates], position));
  });
  table.finish();
}

bool beats(rf_dtype dtype, const std::byte* challenger, const std::byte* holder) {
  if (dtype == RF_I64) return load<int64_t>(challenger) > load<int64_t>(holder);
  if (dtype == RF_U64) return load<uint64_t>(challenger) > load<uint64_t>(holder);
  const double a = reference::load(dtype, challenger);
  const double b = reference::load(dtype, holder);
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
  return a > b || (a == b && !std::signbit(a) && std::signbit(b));
}

// The input under a tap of a window, which may be outside.
int64_t tap_input(const rf_pool_window& window, int dim, int64_t inputs, int64_t output,
                  int64_t tap) {
  if (window.is_global != 0) return tap;
  const int64_t step = window.strides[dim] != 0 ? window.strides[dim] : window.size[dim];
  const int64_t dilation = std::max<int64_t>(window.dilations[dim], 1);
  const int64_t last_input = ((inputs - 1) / step * step) + ((window.size[dim] - 1) * dilation);
  const int64_t overhang = std::max<int64_t>(last_input + 1 - inputs, 0);
  int64_t before = window.pad_before[dim];
  if (window.padding == RF_PAD_SAME) before = overhang / 2;
  if (window.padding == RF_PAD_SAME_LOWER) before = (overhang + 1) / 2;
  return (output * step) + (tap * dilation) - before;
}

void max_pool(const Call& call, const Buffers& buffers) {
  const ops::Layout& x = call[kX];
  const rf_pool_window& window = call.window;
  const int first = x.ndim() - window.ndim - (window.channels_last != 0 ? 1 : 0);
  Shape taps;
  for (int dim = 0; dim < window.ndim; ++dim) {
    taps.push_back(window.is_global != 0 ? x.shape[first + dim] : window.size[dim]);
  }
  for_each_position(call[kOut].shape, [&](const Shape& position) {
    const std::byte* best = nullptr;
    int64_t argmax = -1;
    Shape in_x = position;
    for_each_position(taps, [&](const Shape& tap) {
      int64_t in_plane = 0;
      for (int dim = 0; dim < window.ndim; ++dim) {
        const int64_t inputs = x.shape[first + dim];
        const int64_t input = tap_input(window, dim, inputs, position[first + dim], tap[dim]);
        if (input < 0 || input >= inputs) return;
        in_x[first + dim] = input;
        in_plane = (in_plane * inputs) + input;
      }
      const std::byte* cell = buffers.x + byte_offset(x, in_x);
      if (best != nullptr && !beats(x.dtype, cell, best)) return;
      best = cell;
      argmax = in_plane;
    });
    // The fold makes a NaN quiet and a bool 0 or 1.
    reference::fold(x.dtype, RF_MAX, std::array{best, best},
                    buffers.out + byte_offset(call[kOut], position), 1);
    if (call.tensors[kArgmax]) {
      std::memcpy(buffers.argmax + byte_offset(call[kArgmax], position), &argmax, sizeof argmax);
    }
  });
}

}  // namespace

int64_t index_bound(const Call& call) {
  if (call.op == Op::kScatterFlat) return call[kOut].count;
  return call.op == Op::kScatterRows ? call[kOut].shape[0] : call[kX].shape[axis_of(call)];
}

bool run_reference(const Call& call, const Buffers& buffers) {
  if (call.op == Op::kMaxPool) {
    max_pool(call, buffers);
    return true;
  }
  bool inside = true;
  for_each_position(call[kIndices].shape, [&](const Shape& position) {
    inside = inside && place(call, buffers, position);
  });
  if (!inside && call.out_of_range == RF_INDEX_ERROR) return false;
  (call.tensors[kUpdates] ? scatter : gather)(call, buffers);
  return true;
}

}  // namespace rf::test
