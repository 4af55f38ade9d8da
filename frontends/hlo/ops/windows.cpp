// reduce_window, and its gradient select_and_scatter.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "lanes/sweep.hpp"
#include "ops/ops.hpp"
#include "ops/padding.hpp"
#include "ops/reduce.hpp"
#include "ops/scatter.hpp"

namespace rf::hlo {
namespace {

struct Windows {
  Windows(const Site& site, const Dims& shape);

  // The padded tensor as [position in a window..., window...].
  [[nodiscard]] Tensor view(const Tensor& tensor, const Tensor& padding_value) const;
  // Those along which there is anything to do.
  [[nodiscard]] Dims active_dims() const;

  Dims sizes;
  Dims strides;
  Dims dilations;
  Padding padding;
  Dims counts;
};

Windows::Windows(const Site& site, const Dims& shape)
    : sizes(site.integers("window_dimensions", std::ssize(shape))),
      strides(site.integers("window_strides", std::ssize(shape), 1)),
      dilations(site.integers("window_dilations", std::ssize(shape), 1)) {
  const Dims base = site.integers("base_dilations", std::ssize(shape), 1);
  const Dims edges = site.integers("padding", 2 * std::ssize(shape), 0);
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    site.require(std::min({sizes[dim], strides[dim], dilations[dim], base[dim]}) > 0,
                 "needs windows, strides and dilations above 0");
    padding.low.push_back(edges[2 * dim]);
    padding.high.push_back(edges[2 * dim + 1]);
    padding.interior.push_back(base[dim] - 1);
  }
  counts = padding.padded_shape(shape);
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    const int64_t span = times(sizes[dim] - 1, dilations[dim]) + 1;
    counts[dim] = counts[dim] < span ? 0 : (counts[dim] - span) / strides[dim] + 1;
  }
}

Tensor Windows::view(const Tensor& tensor, const Tensor& padding_value) const {
  if (product(counts) == 0) return padding_value.repeated(sizes + counts);
  const Tensor padded = padding.apply(tensor, padding_value);
  Dims within = padded.strides;
  Dims between = padded.strides;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    within[dim] *= sizes[dim] > 1 ? dilations[dim] : 0;
    between[dim] *= counts[dim] > 1 ? strides[dim] : 0;
  }
  return padded.view(sizes + counts, within + between);
}

Dims Windows::active_dims() const {
  Dims dims;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] > 1 || strides[dim] > 1 || padding.low[dim] != 0 || padding.high[dim] != 0 ||
        padding.interior[dim] != 0) {
      dims.push_back(dim);
    }
  }
  return dims;
}

// The library's max_pool, on the tensor as [N, spatial..., C].
struct Pooling {
  [[nodiscard]] static std::optional<Pooling> fit(const Windows& windows, const Type& type);
  [[nodiscard]] Tensor run(const Rank& rank, const Tensor& tensor) const;

  rf_pool_window window{};
  Dims from;
  Dims to;
};

std::optional<Pooling> Pooling::fit(const Windows& windows, const Type& type) {
  const Dims dims = windows.active_dims();
  if (dims.empty() || dims.back() - dims[0] >= RF_MAX_POOL_DIMS || type.count() == 0 ||
      windows.padding.interior != Dims(type.rank()) || !has_indexed_kernels(type.element)) {
    return std::nullopt;
  }
  Pooling pooling;
  rf_pool_window& window = pooling.window;
  const int64_t first = dims[0];
  const int64_t end = dims.back() + 1;
  const int64_t channels = product(part(type.shape, end, type.rank()));
  window.struct_size = sizeof window;
  window.ndim = end - first;
  window.channels_last = channels > 1 ? 1 : 0;
  for (int64_t dim = first; dim < end; ++dim) {
    window.size[dim - first] = windows.sizes[dim];
    window.strides[dim - first] = windows.strides[dim];
    window.dilations[dim - first] = windows.dilations[dim];
    window.pad_before[dim - first] = windows.padding.low[dim];
    window.pad_after[dim - first] = windows.padding.high[dim];
  }
  const Dims batch = {product(part(type.shape, 0, first))};
  const Dims last = channels > 1 ? Dims{channels} : Dims();
  pooling.from = batch + part(type.shape, first, end) + last;
  pooling.to = batch + part(windows.counts, first, end) + last;

  // It refuses, for one, a window that lies wholly in the padding.
  const rf_tensor x = {nullptr, info(type.element).dtype, static_cast<int>(pooling.from.size()),
                       pooling.from.data(), nullptr};
  rf_shape shape;
  const bool fits = rf_tensor_max_pool_shape(&x, &window, &shape) == RF_OK &&
                    Dims(shape.sizes, shape.sizes + shape.ndim) == pooling.to;
  return fits ? std::optional(pooling) : std::nullopt;
}

Tensor Pooling::run(const Rank& rank, const Tensor& tensor) const {
  const Tensor input = tensor.reshaped(from);
  Tensor output = Tensor::allocate({tensor.element(), to});
  const rf_tensor x = to_library(input);
  const rf_tensor out = to_library(output);
  const rf_tensor_options options = rank.kernel_options(RF_INDEX_ERROR);
  check(rf_tensor_max_pool(&x, &window, &out, nullptr, &options));
  return output;
}

// JAX writes cumsum and its kin as windows that each reach back to one end.
struct Running {
  [[nodiscard]] static std::optional<Running> fit(const Windows& windows, const Dims& shape);
  // Empty unless the initial value can be folded in any number of times.
  [[nodiscard]] std::optional<Tensor> run(const LaneFunction& body, const Tensor& tensor,
                                          const Tensor& initial) const;

  int64_t dim;
  bool is_reversed;
};

std::optional<Running> Running::fit(const Windows& windows, const Dims& shape) {
  const Dims dims = windows.active_dims();
  if (dims.size() != 1 || windows.counts != shape || product(shape) == 0) return std::nullopt;
  const int64_t dim = dims[0];
  const int64_t low = windows.padding.low[dim];
  const int64_t high = windows.padding.high[dim];
  const bool fits = windows.sizes[dim] == shape[dim] && windows.strides[dim] == 1 &&
                    windows.dilations[dim] == 1 && windows.padding.interior[dim] == 0 &&
                    (low == 0 || high == 0);
  return fits ? std::optional(Running{dim, low == 0}) : std::nullopt;
}

std::optional<Tensor> Running::run(const LaneFunction& body, const Tensor& tensor,
                                   const Tensor& initial) const {
  const Tensor twice = fold_from({initial}, body, {initial}, 0)[0];
  if (std::memcmp(twice.data, initial.data, initial.width()) != 0) return std::nullopt;
  const Dims order = Dims{dim} + others(tensor.type.rank(), {dim});
  const Tensor rows = (is_reversed ? tensor.reversed(dim) : tensor).transposed(order).copied();
  const int64_t row = rows.type.count() / rows.shape()[0];
  const int64_t width = rows.width();
  const Tensor start = initial.repeated({std::min(row, kLanes)}).copied();
  for (int64_t index = 0; index < rows.shape()[0]; ++index) {
    for (int64_t column = 0; column < row; column += kLanes) {
      std::byte* const own = rows.data + (index * row + column) * width;
      const std::array<const void*, 2> from = {index == 0 ? start.data : own - row * width, own};
      void* const to = own;
      body(from.data(), &to, std::min(kLanes, row - column));
    }
  }
  const Tensor result = rows.transposed(inverse(order));
  return is_reversed ? result.reversed(dim) : result;
}

void build_reduce_window(Site& site) {
  const Reducer reducer = make_reducer_with_initials(site);
  const Type& type = site.operands[0];
  const Windows windows(site, type.shape);
  const auto pooling =
      reducer.known == Reducer::kMaximum ? Pooling::fit(windows, type) : std::nullopt;
  const auto running = reducer.commutes() ? Running::fit(windows, type.shape) : std::nullopt;

  site.emit(reducer.result_types(windows.counts), [=](Rank& rank, Tensors& in) {
    const LaneFunction body = reducer.instantiate(rank, in);
    const Tensors initials = reducer.to_working(in, reducer.arity());
    if (pooling && !running) {
      in[0] = pooling->run(rank, in[0]).reshaped(windows.counts);
      Tensors pooled = reducer.to_working(in, 0);
      fold(body, {initials[0].repeated(windows.counts)}, 0, pooled);
      return reducer.to_results(std::move(pooled));
    }
    Tensors inputs = reducer.to_working(in, 0);
    if (const auto totals = running ? running->run(body, inputs[0], initials[0]) : std::nullopt) {
      return reducer.to_results({*totals});
    }
    for (size_t at = 0; at < inputs.size(); ++at)
      inputs[at] = windows.view(inputs[at], initials[at]);
    return reducer.to_results(fold_from(initials, body, inputs, windows.sizes.size()));
  });
}

// For each window, the row-major position of the element that select prefers, or -1.
Tensor select_positions(const LaneFunction& select, const Windows& windows, const Tensor& operand) {
  const Tensor positions = Tensor::allocate({Element::kI64, operand.shape()});
  std::iota(positions.as<int64_t>(), positions.as<int64_t>() + positions.type.count(), int64_t{0});
  const Tensors nothing = {Tensor::zeros({operand.element(), {}}),
                           Tensor::scalar<int64_t>(Element::kI64, -1)};

  const Kernel choose_value = select_kernel(operand.width());
  const Kernel choose_position = select_kernel(sizeof(int64_t));
  const auto body = [&](const void* const* from, void* const* to, int64_t count) {
    std::array<uint8_t, kLanes> keeps;
    const std::array values = {from[0], from[2]};
    void* const verdicts = keeps.data();
    select(values.data(), &verdicts, count);
    for (int64_t lane = 0; lane < count; ++lane) {
      const bool has_choice = static_cast<const int64_t*>(from[1])[lane] >= 0;
      const bool is_padding = static_cast<const int64_t*>(from[3])[lane] < 0;
      keeps[lane] = is_padding || (has_choice && keeps[lane] != 0) ? 1 : 0;
    }
    choose_value(std::array<const void*, 3>{verdicts, from[0], from[2]}.data(), to[0], count, {});
    choose_position(std::array<const void*, 3>{verdicts, from[1], from[3]}.data(), to[1], count,
                    {});
  };
  const Tensors views = {windows.view(operand, nothing[0]), windows.view(positions, nothing[1])};
  return fold_from(nothing, body, views, windows.sizes.size())[1];
}

void build_select_and_scatter(Site& site) {
  site.expect_counts(3, 1, 2);
  const Type type = site.operands[0];
  const Type scalar = {type.element, {}};
  const Windows windows(site, type.shape);
  site.expect_type("its source", site.operands[1], {type.element, windows.counts});
  site.expect_type("its initial value", site.operands[2], scalar);
  site.expect_region(0, {scalar, scalar}, {{Element::kBool, {}}});
  const Body select(site, site.builder.build_region(site.op.regions[0]));
  const Reducer scatter(site, 1, {type.element});

  site.emit(scatter.result_types(type.shape), [=](Rank& rank, Tensors& in) {
    const Tensor positions = select_positions(select.instantiate(rank, in), windows, in[0]);
    const int64_t count = positions.type.count();
    Tensors results = scatter_rows(rank, scatter, in, {in[2].repeated({type.count(), 1})},
                                   positions.reshaped({count}), {in[1].reshaped({count, 1})});
    results[0] = results[0].reshaped(type.shape);
    return results;
  });
}

}  // namespace

OpList window_ops() {
  static constexpr auto kOps = std::to_array<NamedOp>({
      {"stablehlo.reduce_window", build_reduce_window},
      {"stablehlo.select_and_scatter", build_select_and_scatter},
  });
  return kOps;
}

}  // namespace rf::hlo
