// gather. Whatever its dimension numbers, each window starts at some multiple of one stride. So it
// is the library's gather along an axis of that stride, whose rows may overlap.
#include <algorithm>
#include <numeric>

#include "ops/indexing.hpp"
#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

struct Gather {
  [[nodiscard]] Tensor run(const Rank& rank, Tensor operand, const Tensor& indices) const;
  [[nodiscard]] Tensor find_rows(const Tensor& operand, const Tensor& indices, int64_t unit) const;

  Indexing indexing;
  Dims slice_sizes;
  Type result;
};

Tensor Gather::find_rows(const Tensor& operand, const Tensor& indices, int64_t unit) const {
  Dims strides = operand.strides;
  for (int64_t& stride : strides) stride /= unit;
  Dims last_starts;
  for (const int64_t dim : indexing.index_map) {
    last_starts.push_back(operand.shape()[dim] - std::max<int64_t>(slice_sizes[dim], 1));
  }
  const Dims steps = pick(strides, indexing.index_map);
  const Dims batch_strides = indexing.batch_strides(strides);
  const Tensor vectors = indexing.index_vectors(indices);
  Tensor rows = Tensor::allocate({Element::kI64, {vectors.shape()[0]}});
  const int64_t* index = vectors.as<int64_t>();
  int64_t* next = rows.as<int64_t>();
  for_each_position(indexing.batch_shape, batch_strides, batch_strides, [&](int64_t row, int64_t) {
    for (size_t at = 0; at < steps.size(); ++at) {
      row += std::clamp<int64_t>(*index++, 0, last_starts[at]) * steps[at];
    }
    *next++ = row;
  });
  return rows;
}

Tensor Gather::run(const Rank& rank, Tensor operand, const Tensor& indices) const {
  if (result.count() == 0 || operand.type.count() == 0) return Tensor::zeros(result);
  if (std::ranges::any_of(operand.strides, [](int64_t stride) { return stride < 0; })) {
    operand = operand.copied();
  }
  int64_t unit = 0;
  int64_t reach = 0;
  for (const int64_t dim : indexing.index_map + indexing.operand_batching_dims) {
    const int64_t moves = operand.shape()[dim] - std::max<int64_t>(slice_sizes[dim], 1);
    if (moves > 0) unit = std::gcd(unit, operand.strides[dim]);
    reach += moves * operand.strides[dim];
  }
  unit = std::max<int64_t>(unit, 1);
  const Tensor rows = find_rows(operand, indices, unit);

  // The window's dimensions that come before all batch dimensions stay there.
  const size_t spanned = indexing.spanned_dims.size();
  const size_t leading = indexing.batch_dims.empty() ? 0 : indexing.batch_dims[0];
  std::array<Dims, 2> sizes;
  std::array<Dims, 2> strides;
  for (const size_t side : {0, 1}) {
    const Dims dims = part(indexing.spanned_dims, side * leading, side == 0 ? leading : spanned);
    sizes[side] = pick(slice_sizes, dims);
    strides[side] = pick(operand.strides, dims);
    simplify(sizes[side], {&strides[side]});
  }
  const auto axis = std::ssize(sizes[0]);
  const Tensor table = operand.view(sizes[0] + Dims{reach / unit + 1} + sizes[1],
                                    strides[0] + Dims{unit} + strides[1]);
  const Tensor picked = Tensor::allocate({result.element, sizes[0] + rows.shape() + sizes[1]});
  if (table.type.rank() <= RF_MAX_DIMS && !table.type.is_too_large()) {
    const std::array views = {to_library(table), to_library(rows), to_library(picked)};
    const rf_tensor_options options = rank.kernel_options(RF_INDEX_UNCHECKED);
    check(rf_tensor_gather(views.data(), &views[1], axis, 0, &views[2], &options));
  } else {
    for (int64_t at = 0; at < rows.shape()[0]; ++at) {
      copy(table.sliced(axis, rows.as<int64_t>()[at], 1), picked.sliced(axis, at, 1));
    }
  }
  const Dims order = part(indexing.window_dims, 0, leading) + indexing.batch_dims +
                     part(indexing.window_dims, leading, spanned);
  return picked.reshaped(pick(result.shape, order)).transposed(inverse(order));
}

void build_gather(Site& site) {
  site.expect_counts(2, 1);
  const Type& operand = site.operands[0];
  Gather gather = {{site,
                    site.op.attribute("dimension_numbers"),
                    {"offset_dims", "collapsed_slice_dims", "operand_batching_dims",
                     "start_indices_batching_dims", "start_index_map"},
                    operand,
                    site.operands[1],
                    site.declared[0]},
                   site.integers("slice_sizes", operand.rank()),
                   {operand.element, site.declared[0].shape}};
  const Indexing& indexing = gather.indexing;
  for (int64_t dim = 0; dim < operand.rank(); ++dim) {
    const int64_t size = gather.slice_sizes[dim];
    const int64_t most =
        std::min(operand.shape[dim], contains(indexing.spanned_dims, dim) ? size : 1);
    site.require(size >= 0 && size <= most, "cannot take slices of {} along dimension {} of {}",
                 size, dim, describe(operand));
  }
  for (size_t at = 0; at < indexing.window_dims.size(); ++at) {
    gather.result.shape[indexing.window_dims[at]] = gather.slice_sizes[indexing.spanned_dims[at]];
  }
  site.emit(gather.result,
            [gather](Rank& rank, Tensors& in) { return gather.run(rank, in[0], in[1]); });
}

}  // namespace

OpList gather_ops() {
  static constexpr auto kOps = std::to_array<NamedOp>({{"stablehlo.gather", build_gather}});
  return kOps;
}

}  // namespace rf::hlo
