#include "lowering/grid.hpp"

#include <fmt/format.h>

namespace rf::hlo {

std::string describe(const Grid& grid) {
  return fmt::format("{} replica{} x {} partition{}", grid.replicas, grid.replicas == 1 ? "" : "s",
                     grid.partitions, grid.partitions == 1 ? "" : "s");
}

const char* id_noun(Mode mode) {
  if (mode == Mode::kFlattenedIds) return "rank";
  return mode == Mode::kCrossPartition ? "partition" : "replica";
}

int id_count(Mode mode, const Grid& grid) {
  if (mode == Mode::kFlattenedIds) return grid.ranks();
  return mode == Mode::kCrossPartition ? grid.partitions : grid.replicas;
}

std::vector<Dims> to_rank_groups(Mode mode, const Grid& grid, const std::vector<Dims>& id_groups) {
  if (mode == Mode::kFlattenedIds) return id_groups;
  const bool names_partitions = mode == Mode::kCrossPartition;
  std::vector<Dims> groups;
  for (const Dims& ids : id_groups) {
    for (int other = 0; other < (names_partitions ? grid.replicas : grid.partitions); ++other) {
      if (other == 0 || mode != Mode::kCrossReplicaAndPartition) groups.emplace_back();
      for (const int64_t id : ids) {
        groups.back().push_back(names_partitions ? other * grid.partitions + id
                                                 : id * grid.partitions + other);
      }
    }
  }
  return groups;
}

Split::Split(const std::vector<Dims>& rank_groups, int ranks) : colors(ranks, -1), keys(ranks, -1) {
  for (size_t color = 0; color < rank_groups.size(); ++color) {
    for (size_t key = 0; key < rank_groups[color].size(); ++key) {
      colors[rank_groups[color][key]] = color;
      keys[rank_groups[color][key]] = key;
    }
  }
}

bool Split::is_world() const { return keys == count_up(0, std::ssize(keys)); }

}  // namespace rf::hlo
