#include "lowering/tiling.hpp"

#include <algorithm>

#include "data/limits.hpp"
#include "lowering/mesh.hpp"

namespace rf::hlo {
namespace {

using AxisNames = std::vector<std::string_view>;

void check_shard(const Tiling& tiling, const Type& shard, const Attribute& blamed) {
  if (std::ssize(tiling.parts) != tiling.whole.rank()) {
    blamed.fail("this sharding has {} dimensions, but is for {}", tiling.parts.size(),
                describe(tiling.whole));
  }
  for (size_t dim = 0; dim < tiling.parts.size(); ++dim) {
    if (tiling.whole.shape[dim] % tiling.parts[dim] != 0) {
      blamed.fail("dimension {} of {} cannot be cut in {}", dim, describe(tiling.whole),
                  tiling.parts[dim]);
    }
  }
  if (tiling.shard() != shard) {
    blamed.fail("this sharding cuts {} into {}, and not {}", describe(tiling.whole),
                describe(tiling.shard()), describe(shard));
  }
}

// {"x", "y", ?}p1, of which only the manual axes count.
int64_t read_axes(Scanner& in, const Mesh& mesh, const AxisNames& manual, std::vector<Axis>& axes) {
  int64_t size = 1;
  in.expect('{');
  in.list_until('}', [&] {
    if (in.eat('?')) return;
    const Axis axis = mesh.read_axis(in);
    if (std::ranges::find(manual, axis.name) == manual.end()) return;
    axes.push_back(axis);
    size = times(size, axis.size);
  });
  if (!in.peek_word().empty()) in.word();
  return size;
}

// <@mesh, [{"x"}, {}], unreduced={"y"}>
Tiling read_shardy(const Module& module, const Attribute& sharding, const AxisNames& manual,
                   const Type& whole, const Type& shard) {
  Scanner in = sharding.inside();
  const Mesh mesh(module, in);
  Tiling tiling{whole, {}};
  std::vector<Axis> axes;
  in.expect(',');
  in.expect('[');
  in.list_until(']', [&] { tiling.parts.push_back(read_axes(in, mesh, manual, axes)); });
  if (product(tiling.parts) > 1) tiling.groups = mesh.groups(axes, sharding);
  if (const std::optional<Attribute> unreduced = sharding.find_field("unreduced")) {
    in = unreduced->scanner();
    if (in.peek() != '{') in.expect_word("sum");
    axes.clear();
    if (read_axes(in, mesh, manual, axes) > 1) tiling.unreduced = mesh.groups(axes, sharding);
  }
  if (mesh.size() > 1) tiling.partitions = mesh.size();
  tiling.is_partial = mesh.size_of(manual) < mesh.size();
  check_shard(tiling, shard, sharding);
  return tiling;
}

std::vector<Tiling> read_shardy_list(const Module& module, const Op& op, std::string_view key,
                                     const std::vector<Name>& wholes,
                                     const std::vector<Name>& shards) {
  AxisNames manual;
  Scanner in = op.attribute("manual_axes").scanner();
  if (in.peek() != '{') {
    in = op.attribute("manual_axes").inside();
    in.expect_word("manual_axes");
  }
  in.expect('{');
  in.list_until('}', [&] { manual.push_back(in.string()); });

  Attribute list = op.attribute(key);
  if (list.scanner().peek() != '[') list = Attribute(*op.section, list.inside().at());
  const std::vector<Attribute> shardings = list.items();
  if (shardings.size() != wholes.size() || shards.size() != wholes.size()) {
    list.fail("there are {} shardings for {} tensors and {} shards", shardings.size(),
              wholes.size(), shards.size());
  }
  std::vector<Tiling> tilings;
  for (size_t index = 0; index < wholes.size(); ++index) {
    // Such as a token. The op can be shown, though it will not be built.
    if (!module.values[wholes[index]].type) continue;
    tilings.push_back(read_shardy(module, shardings[index], manual, module.type_of(wholes[index]),
                                  module.type_of(shards[index])));
  }
  return tilings;
}

// 0,2,1,3 or <=[2,2]T(1,0)
Dims read_device_order(Scanner& in, int64_t count, const Attribute& sharding) {
  Dims devices;
  if (!in.eat("<=")) {
    do devices.push_back(in.integer());
    while (in.eat(','));
    return devices;
  }
  const Dims shape = in.integers('[', ']');
  const Dims in_order = count_up(0, std::ssize(shape));
  const Dims order = in.eat('T') ? in.integers('(', ')') : in_order;
  if (shape.size() > kMostDims || std::ranges::any_of(shape, [](int64_t n) { return n < 1; }) ||
      product(shape) != count || !std::ranges::is_permutation(order, in_order)) {
    sharding.fail("this is no arrangement of {} devices", count);
  }
  const Dims strides = pick(dense_strides(shape), order);
  for_each_position(pick(shape, order), strides, strides,
                    [&](int64_t device, int64_t) { devices.push_back(device); });
  return devices;
}

// "{devices=[2,1,2]<=[4] last_tile_dim_replicate}", or one that cuts nothing.
Tiling read_tile_assignment(const Attribute& sharding, const Type& whole, const Type& shard) {
  Tiling tiling{whole, Dims(whole.rank(), 1)};
  Scanner in = sharding.scanner();
  in.expect('"');
  in.expect('{');
  if (!in.eat_word("replicated") && !in.eat_word("manual") && !in.eat_word("maximal")) {
    in.expect_word("devices");
    in.expect('=');
    const Dims tiles = in.integers('[', ']');
    if (std::ssize(tiles) < whole.rank() ||
        std::ranges::any_of(tiles, [](int64_t n) { return n < 1; }) ||
        product(tiles) > kMostRanks) {
      sharding.fail("{} cannot be cut into {} tiles", describe(whole), describe(tiles));
    }
    tiling.partitions = product(tiles);
    const Dims devices = read_device_order(in, tiling.partitions, sharding);
    if (!std::ranges::is_permutation(devices, count_up(0, tiling.partitions))) {
      sharding.fail("this must name each of the {} devices once", tiling.partitions);
    }
    tiling.parts = part(tiles, 0, whole.rank());
    const int64_t copies = tiling.partitions / product(tiling.parts);
    if (copies < tiling.partitions) tiling.groups.resize(copies);
    for (size_t at = 0; at < devices.size() && !tiling.groups.empty(); ++at) {
      tiling.groups[at % copies].push_back(devices[at]);
    }
  }
  if (sharding.name().find("unreduced") != std::string_view::npos) {
    sharding.fail("unreduced axes are supported only with Shardy");
  }
  check_shard(tiling, shard, sharding);
  return tiling;
}

void check_one_to_one(const Op& op) {
  if (op.operands.size() != 1 || op.results.size() != 1)
    op.fail("needs one operand and one result");
}

}  // namespace

Type Tiling::shard() const {
  Type type = whole;
  for (size_t dim = 0; dim < parts.size(); ++dim) type.shape[dim] /= parts[dim];
  return type;
}

Boundary read_manual_computation(const Module& module, const Op& op) {
  if (op.regions.size() != 1) op.fail("needs one region");
  const Region& body = op.regions[0];
  return {&op, read_shardy_list(module, op, "in_shardings", op.operands, body.arguments),
          read_shardy_list(module, op, "out_shardings", op.results, body.ops.back().operands)};
}

Boundary read_full_to_shard(const Module& module, const Op& op, const Op* annotation) {
  check_one_to_one(op);
  if (annotation == nullptr) op.fail("@SPMDFullToShardShape needs the result of @Sharding");
  Tiling tiling =
      read_tile_assignment(annotation->attribute("mhlo.sharding"), module.type_of(op.operands[0]),
                           module.type_of(op.results[0]));
  const std::optional<Attribute> own = op.find("mhlo.sharding");
  tiling.is_partial = own && own->name().find("replicated") != std::string_view::npos;
  return {&op, {std::move(tiling)}, {}};
}

Boundary read_shard_to_full(const Module& module, const Op& op) {
  check_one_to_one(op);
  return {&op,
          {},
          {read_tile_assignment(op.attribute("mhlo.sharding"), module.type_of(op.results[0]),
                                module.type_of(op.operands[0]))}};
}

}  // namespace rf::hlo
