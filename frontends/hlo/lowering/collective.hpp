// What a collective op says, checked as far as that needs no grid.
#pragma once

#include "lowering/grid.hpp"
#include "syntax/module.hpp"

namespace rf::hlo {

enum class Pattern : uint8_t {
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kPermute,
  kBroadcast,
  kReduce,
};

[[nodiscard]] std::optional<Pattern> find_pattern(std::string_view op_name);

// How one operand travels. The library's calls take one block for each rank, end to end. Blocks
// along an inner dimension are interleaved, so they are either rearranged by one copy, or sent
// where they lie, by one call for each index of the outer dimensions.
struct Transfer {
  Type operand;
  Type result;
  int64_t calls = 1;
  int64_t count = 0;  // Of one call, and for one rank.
  bool rearranges_operand = false;
  bool rearranges_result = false;
};

struct Collective {
  Collective(const Module& module, const Op& source, Pattern its_pattern);

  // Why it does not suit that grid, or "".
  [[nodiscard]] std::string fault(const Grid& grid) const;
  [[nodiscard]] std::vector<Dims> rank_groups(const Grid& grid) const;

  const Op* op;
  Pattern pattern;
  Mode mode = Mode::kCrossReplica;
  // Of ids. None means one group of all. Those of a permute are its pairs.
  std::vector<Dims> groups;
  int64_t highest_id = -1;
  // -1 where there is none.
  int64_t split_dim = -1;
  int64_t concat_dim = -1;
  // The size that the types ask of every group, or 0.
  int64_t group_size = 0;
  bool has_dynamic_root = false;
  std::vector<Transfer> transfers;

  // Set once the grid is known. The channel is an index of a split, or -1 for the world.
  int channel = -1;
  Dims send_to;  // By rank, or -1.
  Dims receive_from;
};

}  // namespace rf::hlo
