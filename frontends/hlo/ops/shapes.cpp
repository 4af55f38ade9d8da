// Ops that make tensors of nothing, or show all of one in another shape.
#include <cstring>
#include <numeric>

#include "lanes/sweep.hpp"
#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

// dims says where each of the tensor's own dimensions goes.
Tensor broadcast_to(const Tensor& tensor, const Dims& shape, const Dims& dims) {
  Dims strides(shape.size());
  for (size_t dim = 0; dim < dims.size(); ++dim) {
    if (tensor.shape()[dim] != 1) strides[dims[dim]] = tensor.strides[dim];
  }
  return tensor.view(shape, std::move(strides));
}

void build_constant(Site& site) {
  site.expect_counts(0, 1);
  site.emit_constant(site.builder.literal(site.op.attribute("value")));
}

void build_iota(Site& site) {
  site.expect_counts(0, 1);
  const Type type = site.declared[0];
  const int64_t dim = site.dim("iota_dimension", type.rank());
  site.mark_light();
  site.emit(type, [=](Rank&, Tensors&) {
    const Tensor numbers = Tensor::allocate({Element::kI64, {type.shape[dim]}});
    std::iota(numbers.as<int64_t>(), numbers.as<int64_t>() + type.shape[dim], int64_t{0});
    return broadcast_to(converted(numbers, type.element), type.shape, {dim});
  });
}

void build_id(Site& site) {
  site.expect_counts(0, 1);
  const bool is_replica = site.op.name == "stablehlo.replica_id";
  site.emit(Type{Element::kU32, {}}, [=](Rank& rank, Tensors&) {
    return Tensor::scalar<uint32_t>(Element::kU32, is_replica ? rank.replica() : rank.partition());
  });
}

void build_dimension_size(Site& site) {
  site.expect_counts(1, 1);
  const int64_t size = site.operands[0].shape[site.dim("dimension", site.operands[0].rank())];
  site.emit_constant(Tensor::scalar<int32_t>(Element::kI32, size));
}

void emit_broadcast(Site& site, const Dims& shape, const Dims& dims) {
  const Type& operand = site.operands[0];
  site.check_dims("its dimensions", dims, std::ssize(shape));
  for (size_t dim = 0; dim < dims.size(); ++dim) {
    site.require(operand.shape[dim] == 1 || operand.shape[dim] == shape[dims[dim]],
                 "cannot spread dimension {}, of size {}, over {}", dim, operand.shape[dim],
                 shape[dims[dim]]);
  }
  if (shape.empty()) return site.forward(site.operand_values);
  site.mark_light();
  site.emit(Type{operand.element, shape},
            [=](Rank&, Tensors& in) { return broadcast_to(in[0], shape, dims); });
}

void build_broadcast_in_dim(Site& site) {
  site.expect_counts(1, 1);
  emit_broadcast(site, site.declared[0].shape,
                 site.integers("broadcast_dimensions", site.operands[0].rank()));
}

void build_broadcast(Site& site) {
  site.expect_counts(1, 1);
  const Dims sizes = site.op.attribute("broadcast_sizes").integers();
  const Dims shape = sizes + site.operands[0].shape;
  emit_broadcast(site, shape, count_up(std::ssize(sizes), std::ssize(shape)));
}

void build_reshape(Site& site) {
  site.expect_counts(1, 1);
  const Type result = {site.operands[0].element, site.declared[0].shape};
  site.require(result.count() == site.operands[0].count(), "cannot make {} elements of {}",
               result.count(), site.operands[0].count());
  if (result == site.operands[0]) return site.forward(site.operand_values);
  site.emit(result, [=](Rank&, Tensors& in) { return in[0].reshaped(result.shape); });
}

void build_transpose(Site& site) {
  site.expect_counts(1, 1);
  const Type& operand = site.operands[0];
  const Dims order = site.integers("permutation", operand.rank());
  site.check_dims("its permutation", order, operand.rank());
  site.emit(Type{operand.element, pick(operand.shape, order)},
            [=](Rank&, Tensors& in) { return in[0].transposed(order); });
}

void build_reverse(Site& site) {
  site.expect_counts(1, 1);
  const Dims dims = site.op.attribute("dimensions").integers();
  site.check_dims("its dimensions", dims, site.operands[0].rank());
  site.emit(site.operands[0], [=](Rank&, Tensors& in) {
    for (const int64_t dim : dims) in[0] = in[0].reversed(dim);
    return in[0];
  });
}

// For elements of less than a byte. The first is the least significant.
Tensor repack_bits(const Tensor& from, const Type& type) {
  const int64_t from_bits = info(from.element()).bits;
  const int64_t to_bits = info(type.element).bits;
  const Tensor to = Tensor::allocate(type);
  std::memset(to.data, 0, type.bytes());
  for (int64_t bit = 0, end = type.count() * to_bits; bit < end; ++bit) {
    const int64_t source = bit / from_bits * from.width() * 8 + bit % from_bits;
    const int64_t target = bit / to_bits * to.width() * 8 + bit % to_bits;
    to.data[target / 8] |= ((from.data[source / 8] >> (source % 8)) & std::byte{1}) << (target % 8);
  }
  return to;
}

void build_bitcast(Site& site) {
  site.expect_counts(1, 1);
  const Type from = site.operands[0];
  const Type to = site.declared[0];
  const int from_bits = info(from.element).bits;
  const int to_bits = info(to.element).bits;
  const int ratio = std::max(from_bits, to_bits) / std::min(from_bits, to_bits);
  const bool fits = from_bits == to_bits ? to.shape == from.shape
                    : from_bits > to_bits
                        ? to.shape == from.shape + Dims{ratio} && to_bits * ratio == from_bits
                        : from.shape == to.shape + Dims{ratio} && from_bits * ratio == to_bits;
  site.require(fits, "cannot make {} of {}", describe(to), describe(from));
  site.emit(to, [=](Rank&, Tensors& in) {
    if (from_bits != to_bits && std::min(from_bits, to_bits) < 8) {
      return repack_bits(in[0].dense(), to);
    }
    // A view need not be aligned for wider elements.
    const bool needs_more_alignment =
        bytes_of(part_of(to.element)) > bytes_of(part_of(from.element));
    Tensor result = needs_more_alignment ? in[0].copied() : in[0].dense();
    result.type = to;
    result.strides = dense_strides(to.shape);
    return result;
  });
}

}  // namespace

OpList shape_ops() {
  static constexpr auto kOps = std::to_array<NamedOp>({
      {"arith.constant", build_constant},
      {"sdy.constant", build_constant},
      {"stablehlo.bitcast_convert", build_bitcast},
      {"stablehlo.broadcast", build_broadcast},
      {"stablehlo.broadcast_in_dim", build_broadcast_in_dim},
      {"stablehlo.constant", build_constant},
      {"stablehlo.get_dimension_size", build_dimension_size},
      {"stablehlo.iota", build_iota},
      {"stablehlo.partition_id", build_id},
      {"stablehlo.replica_id", build_id},
      {"stablehlo.reshape", build_reshape},
      {"stablehlo.reverse", build_reverse},
      {"stablehlo.transpose", build_transpose},
  });
  return kOps;
}

}  // namespace rf::hlo
