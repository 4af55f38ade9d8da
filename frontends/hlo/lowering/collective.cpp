#include "lowering/collective.hpp"

#include <algorithm>
#include <set>

#include "data/limits.hpp"
#include "lowering/mesh.hpp"

namespace rf::hlo {
namespace {

// From this size of an interleaved piece, a call for each costs less than a copy.
constexpr int64_t kLeastPieceBytes = int64_t{32} << 10;

bool reduces(Pattern pattern) {
  return pattern == Pattern::kAllReduce || pattern == Pattern::kReduceScatter ||
         pattern == Pattern::kReduce;
}

Mode read_mode(const Op& op, Pattern pattern) {
  const std::optional<Attribute> channel = op.find("channel_handle");
  const bool has_channel = channel && channel->field("handle").scanner().integer(INT64_MAX) > 0;
  if (!reduces(pattern) && pattern != Pattern::kAllGather) {
    return has_channel ? Mode::kCrossPartition : Mode::kCrossReplica;
  }
  if (!op.flag("use_global_device_ids")) {
    return has_channel ? Mode::kCrossReplicaAndPartition : Mode::kCrossReplica;
  }
  if (!has_channel) op.fail("has use_global_device_ids, which needs a channel handle above 0");
  return Mode::kFlattenedIds;
}

std::vector<Dims> read_rows(const Attribute& attribute) {
  const Dims shape = attribute.dense().shape();
  const Dims all = attribute.integers();
  if (all.empty()) return {};
  if (shape.size() != 2) attribute.fail("expected a matrix, and not the shape {}", describe(shape));
  std::vector<Dims> rows;
  for (size_t at = 0; at < all.size(); at += shape[1]) rows.push_back(part(all, at, at + shape[1]));
  return rows;
}

std::vector<Dims> read_groups(const Module& module, const Attribute& attribute) {
  if (attribute.scanner().peek() == '#') {
    const std::optional<Attribute> named = attribute.find_field("mesh_name");
    Scanner in = (named ? *named : attribute.field("mesh")).scanner();
    const Mesh mesh(module, in);
    std::vector<Axis> axes;
    in = attribute.field("axes").scanner();
    in.expect('[');
    in.list_until(']', [&] { axes.push_back(mesh.read_axis(in)); });
    return mesh.groups(axes, attribute);
  }
  std::vector<Dims> groups = read_rows(attribute);
  std::set<int64_t> seen;
  for (Dims& group : groups) {
    std::erase(group, -1);
    for (const int64_t id : group) {
      if (id < 0) attribute.fail("these groups have the id {}; only -1 is padding", id);
      if (!seen.insert(id).second) attribute.fail("these groups have the id {} twice", id);
    }
  }
  if (std::erase(groups, Dims()) != 0 && groups.empty()) attribute.fail("this is only padding");
  return groups;
}

std::vector<Dims> read_pairs(const Attribute& attribute) {
  std::vector<Dims> pairs = read_rows(attribute);
  for (const size_t side : {0, 1}) {
    std::set<int64_t> seen;
    for (const Dims& pair : pairs) {
      if (pair.size() != 2) attribute.fail("expected pairs, and not rows of {}", pair.size());
      if (pair[side] < 0) attribute.fail("these pairs have the id {}", pair[side]);
      if (!seen.insert(pair[side]).second) {
        attribute.fail("{} is a {} twice", pair[side], side == 0 ? "source" : "target");
      }
    }
  }
  return pairs;
}

int64_t read_dim(const Op& op, std::string_view key, const Types& operands, const Types& results) {
  const Attribute attribute = op.attribute(key);
  const int64_t dim = attribute.integer();
  for (const Types* types : {&operands, &results}) {
    for (const Type& type : *types) {
      if (dim < 0 || dim >= type.rank())
        attribute.fail("{} has no dimension {}", describe(type), dim);
    }
  }
  return dim;
}

// The first operand that is not empty along the dimension tells it.
int64_t read_ratio(const Op& op, const Types& wholes, const Types& parts, int64_t dim) {
  for (size_t index = 0; index < wholes.size(); ++index) {
    const int64_t size = parts[index].shape[dim];
    const int64_t whole = wholes[index].shape[dim];
    if (size == 0) continue;
    if (whole == 0 || whole % size != 0) {
      op.fail("has the size {} in dimension {}, which is not {} for each rank", whole, dim, size);
    }
    return whole / size;
  }
  return 0;
}

Transfer plan_transfer(const Collective& collective, const Type& operand, const Type& result) {
  const Op& op = *collective.op;
  const int64_t split = collective.split_dim;
  const int64_t concat = collective.concat_dim;
  const int64_t ranks = std::max<int64_t>(collective.group_size, 1);
  Type block = {reduces(collective.pattern) ? result.element : operand.element, operand.shape};
  if (split >= 0) {
    if (block.shape[split] % ranks != 0) {
      op.fail("cannot split dimension {} of {} in {}", split, describe(operand), ranks);
    }
    block.shape[split] /= ranks;
  }
  Type expected = block;
  if (concat >= 0) expected.shape[concat] = times(block.shape[concat], ranks);
  if (expected != result) op.fail("gives {}, and not {}", describe(expected), describe(result));

  const auto outer = [&](int64_t dim) { return dim < 0 ? 1 : product(part(block.shape, 0, dim)); };
  Transfer transfer{operand, result, 1, block.count()};
  if (ranks == 1 || block.count() == 0) return transfer;
  const int64_t pieces = std::max(outer(split), outer(concat));
  const bool is_alike = split < 0 || concat < 0 || outer(split) == outer(concat);
  if (is_alike && block.bytes() / pieces >= kLeastPieceBytes) {
    transfer.calls = pieces;
    transfer.count /= pieces;
  } else {
    transfer.rearranges_operand = outer(split) > 1;
    transfer.rearranges_result = outer(concat) > 1;
  }
  return transfer;
}

}  // namespace

std::optional<Pattern> find_pattern(std::string_view op_name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"stablehlo.all_reduce", "stablehlo.all_gather", "stablehlo.reduce_scatter",
       "stablehlo.all_to_all", "stablehlo.collective_permute", "stablehlo.collective_broadcast",
       "stablehlo.collective_reduce"});
  const auto* found = std::ranges::find(kNames, op_name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Pattern>(found - kNames.begin());
}

Collective::Collective(const Module& module, const Op& source, Pattern its_pattern)
    : op(&source),
      pattern(its_pattern),
      mode(read_mode(source, pattern)),
      groups(pattern == Pattern::kPermute ? read_pairs(op->attribute("source_target_pairs"))
                                          : read_groups(module, op->attribute("replica_groups"))),
      has_dynamic_root((pattern == Pattern::kBroadcast || pattern == Pattern::kReduce) &&
                       op->flag("has_dynamic_root")) {
  for (const Dims& group : groups) highest_id = std::max(highest_id, std::ranges::max(group));
  Types operands = module.types_of(op->operands);
  const Types results = module.types_of(op->results);
  if (has_dynamic_root) {
    const Type roots = {Element::kI32, {std::ssize(results)}};
    if (operands.empty() || operands.back() != roots) {
      op->fail("has a dynamic root, so its last operand must be {}", describe(roots));
    }
    operands.pop_back();
  }
  if (operands.empty() || operands.size() != results.size()) {
    op->fail("needs as many results as operands of data, and at least one");
  }
  if (op->regions.size() != (reduces(pattern) ? 1 : 0)) {
    op->fail("cannot have {} regions", op->regions.size());
  }

  if (pattern == Pattern::kAllGather) {
    concat_dim = read_dim(*op, "all_gather_dim", operands, results);
    group_size = read_ratio(*op, results, operands, concat_dim);
  } else if (pattern == Pattern::kReduceScatter) {
    split_dim = read_dim(*op, "scatter_dimension", operands, results);
    group_size = read_ratio(*op, operands, results, split_dim);
  } else if (pattern == Pattern::kAllToAll) {
    split_dim = read_dim(*op, "split_dimension", operands, results);
    concat_dim = read_dim(*op, "concat_dimension", operands, results);
    group_size = op->attribute("split_count").integer();
    if (group_size < 1) op->attribute("split_count").fail("split_count must be above 0");
  }
  for (size_t index = 0; index < operands.size(); ++index) {
    transfers.push_back(plan_transfer(*this, operands[index], results[index]));
  }
}

std::string Collective::fault(const Grid& grid) const {
  const int ids = id_count(mode, grid);
  if (highest_id >= ids) return fmt::format("names {} {}", id_noun(mode), highest_id);
  if (pattern == Pattern::kPermute) return "";
  int64_t named = 0;
  for (const Dims& group : groups) named += std::ssize(group);
  if (named != 0 && named != ids && pattern != Pattern::kBroadcast && pattern != Pattern::kReduce) {
    Dims all;
    for (const Dims& group : groups) all = std::move(all) + group;
    std::ranges::sort(all);
    const auto missing = std::ranges::mismatch(all, count_up(0, named)).in1 - all.begin();
    return fmt::format("has no group for {} {}", id_noun(mode), missing);
  }
  for (size_t index = 0; group_size != 0 && index < std::max<size_t>(groups.size(), 1); ++index) {
    const int64_t size = (groups.empty() ? ids : std::ssize(groups[index])) *
                         (mode == Mode::kCrossReplicaAndPartition ? grid.partitions : 1);
    if (size != group_size) {
      return fmt::format("has types for groups of {}, but a group of size {}", group_size, size);
    }
  }
  return "";
}

std::vector<Dims> Collective::rank_groups(const Grid& grid) const {
  if (!groups.empty() || pattern == Pattern::kPermute) return to_rank_groups(mode, grid, groups);
  return to_rank_groups(mode, grid, {count_up(0, id_count(mode, grid))});
}

}  // namespace rf::hlo
