// scatter. The last dimensions that every window covers whole make a row, and all others are
// counted through, so it is the library's scatter of rows.
#include "ops/scatter.hpp"

#include <algorithm>

#include "lanes/sweep.hpp"
#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

std::optional<rf_reduction> find_reduction(const Reducer& reducer) {
  if (reducer.known == Reducer::kReplace) return RF_REDUCE_NONE;
  const bool is_bool = reducer.results[0] == Element::kBool;
  if (!has_indexed_kernels(reducer.results[0])) return std::nullopt;
  if (reducer.known == Reducer::kAdd) return RF_REDUCE_ADD;
  if (reducer.known == Reducer::kMultiply) return RF_REDUCE_MUL;
  if (reducer.known == Reducer::kMinimum || (is_bool && reducer.known == Reducer::kAnd)) {
    return RF_REDUCE_MIN;
  }
  if (reducer.known == Reducer::kMaximum || (is_bool && reducer.known == Reducer::kOr)) {
    return RF_REDUCE_MAX;
  }
  return std::nullopt;
}

void scatter_by_body(const LaneFunction& body, const Tensors& tables, const Tensor& rows,
                     const Tensors& updates) {
  const size_t arity = tables.size();
  const int64_t length = tables[0].shape()[1];
  std::vector<const void*> from(2 * arity);
  std::vector<void*> to(arity);
  for (int64_t update = 0; update < rows.shape()[0]; ++update) {
    const int64_t row = rows.as<int64_t>()[update];
    for (int64_t column = 0; row >= 0 && column < length; column += kLanes) {
      for (size_t at = 0; at < arity; ++at) {
        const int64_t width = tables[at].width();
        from[at] = to[at] = tables[at].data + (row * length + column) * width;
        from[arity + at] = updates[at].data + (update * length + column) * width;
      }
      body(from.data(), to.data(), std::min(kLanes, length - column));
    }
  }
}

struct Scatter {
  // For each window and each of its rows.
  [[nodiscard]] Tensor find_rows(const Tensor& indices) const;

  Indexing indexing;
  // Of the operand and of a window, without the dimensions that make a row.
  Dims shape;
  Dims window;
};

Tensor Scatter::find_rows(const Tensor& indices) const {
  const Dims strides = dense_strides(shape);
  const Dims batch_strides = indexing.batch_strides(strides);
  const Dims window_strides = dense_strides(window);
  Dims offsets;
  for_each_position(window, strides, strides, [&](int64_t at, int64_t) { offsets.push_back(at); });
  const Dims& map = indexing.index_map;
  const Tensor vectors = indexing.index_vectors(indices);
  Tensor rows = Tensor::allocate({Element::kI64, {times(vectors.shape()[0], std::ssize(offsets))}});
  const int64_t* index = vectors.as<int64_t>();
  int64_t* next = rows.as<int64_t>();
  for_each_position(indexing.batch_shape, batch_strides, batch_strides, [&](int64_t row, int64_t) {
    bool is_inside = true;
    for (size_t at = 0; at < map.size(); ++at) {
      const int64_t start = std::clamp(index[at], -window[map[at]], shape[map[at]]);
      is_inside &= start >= 0 && start + window[map[at]] <= shape[map[at]];
      row += start * strides[map[at]];
    }
    for (size_t cell = 0; cell < offsets.size(); ++cell) {
      bool is_kept = true;
      for (size_t at = 0; !is_inside && at < map.size(); ++at) {
        const int64_t along = cell / window_strides[map[at]] % window[map[at]];
        is_kept &= index[at] >= -along && index[at] < shape[map[at]] - along;
      }
      *next++ = is_kept ? row + offsets[cell] : -1;
    }
    index += map.size();
  });
  return rows;
}

void build_scatter(Site& site) {
  const size_t count = site.declared.size();
  site.expect_counts(2 * count + 1, count, 1);
  const std::vector<Element> elements = elements_of_inputs(site, count);
  const Type operand = site.operands[0];
  const Type& updates = site.operands[count + 1];
  for (size_t at = 0; at < count; ++at) {
    site.expect_type("updates", site.operands[count + 1 + at], {elements[at], updates.shape});
  }
  Scatter scatter = {{site,
                      site.op.attribute("scatter_dimension_numbers"),
                      {"update_window_dims", "inserted_window_dims", "input_batching_dims",
                       "scatter_indices_batching_dims", "scatter_dims_to_operand_dims"},
                      operand,
                      site.operands[count],
                      updates},
                     operand.shape,
                     Dims(operand.rank(), 1)};
  const Indexing& indexing = scatter.indexing;
  for (size_t at = 0; at < indexing.window_dims.size(); ++at) {
    const int64_t dim = indexing.spanned_dims[at];
    scatter.window[dim] = updates.shape[indexing.window_dims[at]];
    site.require(scatter.window[dim] <= operand.shape[dim],
                 "has windows of {} along dimension {} of {}", scatter.window[dim], dim,
                 describe(operand));
  }
  int64_t row = 1;
  const Dims moved = indexing.index_map + indexing.operand_batching_dims;
  while (!scatter.shape.empty() && scatter.shape.back() == scatter.window.back() &&
         !contains(moved, std::ssize(scatter.shape) - 1)) {
    row *= scatter.shape.back();
    scatter.shape.pop_back();
    scatter.window.pop_back();
  }
  const Dims order = indexing.batch_dims + indexing.window_dims;
  const bool is_empty = operand.count() == 0 || updates.count() == 0;

  const Reducer reducer(site, 0, elements);
  site.emit(reducer.result_types(operand.shape), [=](Rank& rank, Tensors& in) {
    if (is_empty) return reducer.to_results({in.begin(), in.begin() + count});
    const Tensor rows = scatter.find_rows(in[count]);
    Tensors tables;
    Tensors sources;
    for (size_t at = 0; at < count; ++at) {
      tables.push_back(std::exchange(in[at], {}).reshaped({product(scatter.shape), row}));
      sources.push_back(in[count + 1 + at].transposed(order).reshaped({rows.shape()[0], row}));
    }
    tables = scatter_rows(rank, reducer, in, std::move(tables), rows, std::move(sources));
    for (Tensor& table : tables) table = table.reshaped(operand.shape);
    return tables;
  });
}

}  // namespace

Tensors scatter_rows(Rank& rank, const Reducer& reducer, const Tensors& inputs, Tensors tables,
                     const Tensor& rows, Tensors updates) {
  const std::optional<rf_reduction> reduction = find_reduction(reducer);
  for (size_t at = 0; at < tables.size(); ++at) {
    const Element element = (reduction ? reducer.results : reducer.working)[at];
    tables[at] = converted(tables[at], element);
    tables[at] = std::move(tables[at]).writable();
    updates[at] = converted(updates[at], element);
    if (!reduction) updates[at] = updates[at].dense();
  }
  if (!reduction) {
    scatter_by_body(reducer.instantiate(rank, inputs), tables, rows, updates);
    return reducer.to_results(std::move(tables));
  }
  const std::array views = {to_library(tables[0]), to_library(rows), to_library(updates[0])};
  const rf_tensor_options options = rank.kernel_options(RF_INDEX_SKIP);
  check(rf_tensor_scatter_rows(views.data(), &views[1], &views[2], *reduction, &options));
  return tables;
}

OpList scatter_ops() {
  static constexpr auto kOps = std::to_array<NamedOp>({{"stablehlo.scatter", build_scatter}});
  return kOps;
}

}  // namespace rf::hlo
