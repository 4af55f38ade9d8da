// The processes of a program, and how the ids in its collectives become ranks.
#pragma once

#include <array>

#include "data/type.hpp"

namespace rf::hlo {

// rank = replica * partitions + partition.
struct Grid {
  int replicas = 1;
  int partitions = 1;

  [[nodiscard]] int ranks() const { return replicas * partitions; }
};

// Such as "4 replicas x 1 partition".
[[nodiscard]] std::string describe(const Grid& grid);

enum class Mode : uint8_t {
  kCrossReplica,
  kCrossPartition,
  kCrossReplicaAndPartition,
  kFlattenedIds,
};

inline constexpr std::array kModeNames = {"cross_replica", "cross_partition",
                                          "cross_replica_and_partition", "flattened_ids"};

// What the mode's ids count, and how many there are.
[[nodiscard]] const char* id_noun(Mode mode);
[[nodiscard]] int id_count(Mode mode, const Grid& grid);

// The specification's process groups, as ranks and in its order.
[[nodiscard]] std::vector<Dims> to_rank_groups(Mode mode, const Grid& grid,
                                               const std::vector<Dims>& id_groups);

// The arguments of rf_comm_split, by rank. Both are -1 for a rank in no group.
struct Split {
  Split(const std::vector<Dims>& rank_groups, int ranks);

  [[nodiscard]] bool is_world() const;

  Dims colors;
  Dims keys;
};

}  // namespace rf::hlo
