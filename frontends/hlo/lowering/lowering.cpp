#include "lowering/lowering.hpp"

#include <algorithm>

#include "data/limits.hpp"

namespace rf::hlo {
namespace {

std::optional<int> read_count(const Module& module, std::string_view key) {
  const std::optional<Attribute> attribute = module.op.find(key);
  if (!attribute) return std::nullopt;
  const int64_t count = attribute->integer();
  if (count < 1 || count > kMostRanks) attribute->fail("{} must be from 1 to {}", key, kMostRanks);
  return count;
}

// The smallest come first.
std::vector<Grid> candidate_grids(const GridChoice& known, bool prefers_partitions) {
  std::vector<Grid> grids;
  for (int replicas = known.replicas.value_or(1); replicas <= known.replicas.value_or(kMostRanks);
       ++replicas) {
    const int most = std::min(known.partitions.value_or(kMostRanks), kMostRanks / replicas);
    for (int partitions = known.partitions.value_or(1); partitions <= most; ++partitions) {
      grids.push_back({replicas, partitions});
    }
  }
  std::ranges::sort(grids, {}, [&](const Grid& grid) {
    return std::pair(grid.ranks(), prefers_partitions ? grid.replicas : grid.partitions);
  });
  return grids;
}

bool needs_partitions(const Boundary& boundary) {
  const auto needs_several = [](const Tiling& tiling) { return tiling.partitions > 1; };
  return std::ranges::any_of(boundary.inputs, needs_several) ||
         std::ranges::any_of(boundary.outputs, needs_several);
}

template <typename Item>
const Item& find_by_op(const std::vector<Item>& items, const Op& op) {
  return *std::ranges::lower_bound(items, op.at, {}, [](const Item& item) { return item.op->at; });
}

}  // namespace

Lowering::Lowering(const Module& module, const Functions& roots, GridChoice given) {
  bool reads_partition_id = false;
  std::unordered_map<Name, const Op*> annotations;
  for (const Op* op : module.reachable_ops(roots)) {
    reads_partition_id |= op->name == "stablehlo.partition_id";
    reads_replica_id_ |= op->name == "stablehlo.replica_id";
    if (const std::optional<Pattern> pattern = find_pattern(op->name)) {
      collectives.emplace_back(module, *op, *pattern);
    } else if (op->name == "sdy.manual_computation") {
      boundaries.push_back(read_manual_computation(module, *op));
    } else if (op->call_target() == "Sharding" && op->results.size() == 1) {
      annotations[op->results[0]] = op;
    } else if (op->call_target() == "SPMDFullToShardShape") {
      const Op* annotation = op->operands.empty() ? nullptr : annotations[op->operands[0]];
      boundaries.push_back(read_full_to_shard(module, *op, annotation));
    } else if (op->call_target() == "SPMDShardToFullShape") {
      boundaries.push_back(read_shard_to_full(module, *op));
    }
  }
  is_per_rank = boundaries.empty() && (!collectives.empty() || reads_partition_id);

  if (!given.replicas) given.replicas = read_count(module, "mhlo.num_replicas");
  if (!given.partitions) {
    given.partitions = read_count(module, "mhlo.num_partitions");
    // JAX declares 1 for a mesh that has no devices.
    if (given.partitions == 1 && std::ranges::any_of(boundaries, needs_partitions)) {
      given.partitions.reset();
    }
  }
  choose_grid(given, reads_partition_id && !reads_replica_id_);
  is_inferred = !given.replicas || !given.partitions;
  assign_channels();
}

bool Lowering::leaves_partitions_to_compiler() const {
  return grid.partitions > 1 && boundaries.empty() && !is_per_rank;
}

std::vector<std::string> Lowering::notes(bool computes_on_wholes) const {
  std::vector<std::string> all;
  if (is_inferred && (is_per_rank || reads_replica_id_ || grid.ranks() > 1)) {
    all.push_back("the grid is not declared; inferred the smallest that is valid: " +
                  describe(grid));
  }
  const bool is_partial = std::ranges::any_of(boundaries, [](const Boundary& each) {
    return std::ranges::any_of(each.inputs, &Tiling::is_partial);
  });
  if (leaves_partitions_to_compiler()) {
    all.push_back(fmt::format(
        "the program leaves its {} partitions to the compiler, so it runs unpartitioned",
        grid.partitions));
  } else if (grid.partitions > 1 && !is_per_rank && (computes_on_wholes || is_partial)) {
    all.emplace_back(
        "the program leaves part of its partitioning to the compiler; that part runs "
        "unpartitioned, on every rank");
  }
  return all;
}

std::pair<const Op*, std::string> Lowering::find_fault(const Grid& candidate) const {
  for (const Boundary& boundary : boundaries) {
    for (const auto* tilings : {&boundary.inputs, &boundary.outputs}) {
      for (const Tiling& tiling : *tilings) {
        if (tiling.partitions == 0 || tiling.partitions == candidate.partitions) continue;
        return {boundary.op, fmt::format("has a sharding for {} partitions", tiling.partitions)};
      }
    }
  }
  for (const Collective& each : collectives) {
    if (std::string fault = each.fault(candidate); !fault.empty()) return {each.op, fault};
  }
  return {nullptr, ""};
}

void Lowering::choose_grid(const GridChoice& known, bool prefers_partitions) {
  const Grid least = {known.replicas.value_or(1), known.partitions.value_or(1)};
  if (least.replicas < 1 || least.partitions < 1 ||
      int64_t{least.replicas} * least.partitions > kMostRanks) {
    refuse("the grid is {}, but must have from 1 to {} ranks", describe(least), kMostRanks);
  }
  // If none is valid, the smallest that has all the ids shows best what is wrong.
  std::optional<Grid> nearest;
  std::array<int64_t, kModeNames.size()> ids{};
  for (const Collective& each : collectives) {
    int64_t& needed = ids[static_cast<size_t>(each.mode)];
    needed = std::max(needed, each.highest_id + 1);
  }
  for (const Grid& candidate : candidate_grids(known, prefers_partitions)) {
    bool has_all_ids = true;
    for (size_t mode = 0; mode < ids.size(); ++mode) {
      has_all_ids &= ids[mode] <= id_count(static_cast<Mode>(mode), candidate);
    }
    if (!has_all_ids) continue;
    grid = candidate;
    if (find_fault(grid).first == nullptr) return;
    if (!nearest) nearest = grid;
  }
  grid = nearest.value_or(least);
  const auto [op, fault] = find_fault(grid);
  op->fail("{}, on a grid of {}{}", fault, describe(grid),
           known.replicas && known.partitions ? "" : "; no other grid suits the program either");
}

int Lowering::channel_of(std::vector<Dims> rank_groups) {
  Split split(rank_groups, grid.ranks());
  if (split.is_world()) return -1;
  // The order of the groups changes only the colors.
  std::ranges::sort(rank_groups);
  const auto [found, is_new] = channels_.emplace(std::move(rank_groups), splits.size());
  if (is_new) splits.push_back(std::move(split));
  return found->second;
}

void Lowering::assign_channels() {
  for (Collective& each : collectives) {
    if (each.pattern != Pattern::kPermute) {
      each.channel = channel_of(each.rank_groups(grid));
      continue;
    }
    each.send_to = each.receive_from = Dims(grid.ranks(), -1);
    for (const Dims& pair : each.rank_groups(grid)) {
      each.send_to[pair[0]] = pair[1];
      each.receive_from[pair[1]] = pair[0];
    }
  }
  const auto across_partitions = [&](const std::vector<Dims>& groups) {
    return groups.empty() ? -1 : channel_of(to_rank_groups(Mode::kCrossPartition, grid, groups));
  };
  for (Boundary& each : boundaries) {
    for (Tiling& tiling : each.outputs) {
      tiling.unreduced_channel = across_partitions(tiling.unreduced);
      tiling.channel = across_partitions(tiling.groups);
    }
  }
}

const Collective& Lowering::collective(const Op& op) const { return find_by_op(collectives, op); }

const Boundary& Lowering::boundary(const Op& op) const { return find_by_op(boundaries, op); }

ParallelRun::ParallelRun(const Module& module, const Op& op) {
  const Attribute programs = op.attribute("programs");
  const std::vector<Attribute> replicas = programs.items();
  for (const Attribute& replica : replicas) {
    const std::vector<Attribute> partitions = replica.items();
    if (grid.partitions && std::cmp_not_equal(*grid.partitions, partitions.size())) {
      replica.fail("all replicas must have the same number of programs");
    }
    grid.partitions = partitions.size();
    for (const Attribute& symbol : partitions) functions.push_back(&module.function(symbol));
  }
  grid.replicas = replicas.size();
  if (functions.empty() || std::ssize(functions) > kMostRanks) {
    programs.fail("there must be from 1 to {} programs", kMostRanks);
  }
}

}  // namespace rf::hlo
