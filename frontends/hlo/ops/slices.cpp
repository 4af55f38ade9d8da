// Ops that take a part of a tensor, or put parts together.
#include <algorithm>

#include "lanes/sweep.hpp"
#include "ops/ops.hpp"
#include "ops/padding.hpp"

namespace rf::hlo {
namespace {

struct Ranges {
  Dims starts;
  Dims limits;
  Dims steps;
};

Ranges read_ranges(const Site& site, int64_t rank) {
  const std::optional<Attribute> written = site.op.find("ranges");
  if (!written) {
    return {site.integers("start_indices", rank), site.integers("limit_indices", rank),
            site.integers("strides", rank)};
  }
  Ranges ranges;
  Scanner in = written->scanner();
  in.expect('[');
  in.list_until(']', [&] {
    ranges.starts.push_back(in.integer());
    in.expect(':');
    ranges.limits.push_back(in.integer());
    ranges.steps.push_back(in.eat(':') ? in.integer() : 1);
  });
  if (std::ssize(ranges.starts) != rank) written->fail("expected {} ranges", rank);
  return ranges;
}

void build_slice(Site& site) {
  site.expect_counts(1, 1);
  const Type& operand = site.operands[0];
  const Ranges ranges = read_ranges(site, operand.rank());
  Dims shape;
  for (int64_t dim = 0; dim < operand.rank(); ++dim) {
    const int64_t start = ranges.starts[dim];
    const int64_t limit = ranges.limits[dim];
    const int64_t step = ranges.steps[dim];
    site.require(0 <= start && start <= limit && limit <= operand.shape[dim] && step > 0,
                 "cannot take {}:{}:{} of dimension {}, of size {}", start, limit, step, dim,
                 operand.shape[dim]);
    shape.push_back((limit - start + step - 1) / step);
  }
  site.emit(Type{operand.element, shape}, [=](Rank&, Tensors& in) {
    for (size_t dim = 0; dim < shape.size(); ++dim) {
      in[0] = in[0].sliced(dim, ranges.starts[dim], shape[dim], ranges.steps[dim]);
    }
    return in[0].compact();
  });
}

// Checks the start indices, which are the operands from first on, and the sizes of the part.
void check_dynamic_part(const Site& site, size_t first, const Dims& sizes) {
  const Type& operand = site.operands[0];
  site.expect_counts(first + operand.rank(), 1);
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    const Type& start = site.operands[first + dim];
    site.require(start.rank() == 0 && is_integer(start.element), "has a start index that is {}",
                 describe(start));
    site.require(sizes[dim] >= 0 && sizes[dim] <= operand.shape[dim], "has a part of {} in {}",
                 describe(sizes), describe(operand));
  }
}

Tensor dynamic_part(const Tensor& whole, const Tensors& in, size_t first, const Dims& sizes) {
  Dims starts;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    const Tensor& given = in[first + dim];
    const int64_t start =
        given.element() == Element::kI32 ? *given.as<int32_t>() : *as_indices(given).as<int64_t>();
    starts.push_back(std::clamp<int64_t>(start, 0, whole.shape()[dim] - sizes[dim]));
  }
  return whole.sliced(starts, sizes);
}

void build_dynamic_slice(Site& site) {
  site.require(!site.operands.empty(), "needs an operand");
  const Dims sizes = site.integers("slice_sizes", site.operands[0].rank());
  check_dynamic_part(site, 1, sizes);
  site.emit(Type{site.operands[0].element, sizes},
            [=](Rank&, Tensors& in) { return dynamic_part(in[0], in, 1, sizes).compact(); });
}

void build_dynamic_update_slice(Site& site) {
  const Types& types = site.operands;
  site.require(types.size() >= 2 && types[0].element == types[1].element &&
                   types[0].rank() == types[1].rank(),
               "needs an operand and an update of one rank and element type");
  check_dynamic_part(site, 2, types[1].shape);
  site.emit(types[0], [](Rank&, Tensors& in) {
    Tensor result = std::move(in[0]).writable();
    copy(in[1], dynamic_part(result, in, 2, in[1].shape()));
    return result;
  });
}

void build_pad(Site& site) {
  site.expect_counts(2, 1);
  const Type& operand = site.operands[0];
  site.expect_type("its padding value", site.operands[1], {operand.element, {}});
  const Padding padding = {site.integers("edge_padding_low", operand.rank()),
                           site.integers("edge_padding_high", operand.rank()),
                           site.integers("interior_padding", operand.rank())};
  site.require(std::ranges::all_of(padding.interior, [](int64_t n) { return n >= 0; }),
               "cannot have negative interior padding");
  site.emit(Type{operand.element, padding.padded_shape(operand.shape)},
            [=](Rank&, Tensors& in) { return padding.apply(in[0], in[1]); });
}

void build_concatenate(Site& site) {
  site.expect_counts(std::max<size_t>(site.operands.size(), 1), 1);
  Type result = site.operands[0];
  const int64_t dim = site.dim("dimension", result.rank());
  int64_t total = 0;
  for (const Type& operand : site.operands) {
    if (operand.rank() == result.rank()) total += result.shape[dim] = operand.shape[dim];
    site.require(operand == result, "cannot join {} and {} along dimension {}",
                 describe(site.operands[0]), describe(operand), dim);
  }
  result.shape[dim] = total;
  site.emit(result, [=](Rank&, Tensors& in) {
    Tensor joined = Tensor::allocate(result);
    for (int64_t start = 0; const Tensor& piece : in) {
      copy(piece, joined.sliced(dim, start, piece.shape()[dim]));
      start += piece.shape()[dim];
    }
    return joined;
  });
}

}  // namespace

OpList slice_ops() {
  static constexpr auto kOps = std::to_array<NamedOp>({
      {"stablehlo.concatenate", build_concatenate},
      {"stablehlo.dynamic_slice", build_dynamic_slice},
      {"stablehlo.dynamic_update_slice", build_dynamic_update_slice},
      {"stablehlo.pad", build_pad},
      {"stablehlo.slice", build_slice},
  });
  return kOps;
}

}  // namespace rf::hlo
