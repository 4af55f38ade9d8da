// One call as all its ranks see it, made up without a communicator.
#pragma once

#include <string>
#include <vector>

#include "algorithms/algorithm.hpp"
#include "catalogue/placements.hpp"

namespace rf::catalogue_tool {

// How the blocks of an uneven collective, or the pairs of a permute, are made up.
enum class Pattern : uint8_t {
  // Equal blocks, end to end. Each rank permutes to the next.
  kRegular,
  // Blocks of many sizes, some empty, backwards and with gaps. Some ranks are in no pair.
  kRagged,
  // Ragged, but two ranks send each other the same amount, so an all_to_all can be in place.
  kMirrored,
};

// What a Blocks points to.
struct RankBlocks {
  std::vector<algorithms::Block> sent{};
  std::vector<algorithms::Block> received{};
  bool overwrites_start = false;
  int source = algorithms::kNobody;
  int target = algorithms::kNobody;

  [[nodiscard]] algorithms::Blocks view() const {
    return {sent, received, overwrites_start, source, target};
  }
};

struct Call {
  // Its bytes are those of the longest block, also where the ranks would not know them.
  algorithms::Problem shape;
  Pattern pattern = Pattern::kRegular;
  SharedPlacement placement{};  // Keeps alive what the topology points to.

  [[nodiscard]] int ranks() const { return shape.topology.ranks; }
  [[nodiscard]] algorithms::Problem problem() const;
  [[nodiscard]] RankBlocks blocks(int rank) const;
  [[nodiscard]] std::string describe() const;
};

}  // namespace rf::catalogue_tool
