// The pairs of ranks r and r xor distance, for distance = 1, 2, 4, ... Nearest first, they join
// ranks exactly as the canonical fold does, at any number of ranks.
#pragma once

#include <bit>
#include <vector>

namespace rf::algorithms {

// ceil(log2(ranks)): how many distances there are.
[[nodiscard]] constexpr int levels_of(int ranks) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(ranks - 1)));
}

// The last of them; 0 in a world of one.
[[nodiscard]] constexpr int top_distance(int ranks) { return (1 << levels_of(ranks)) / 2; }

struct RankRange {
  int first;
  int end;

  [[nodiscard]] bool empty() const { return first >= end; }
  [[nodiscard]] bool contains(int rank) const { return first <= rank && rank < end; }
};

// The aligned group of width ranks around rank, as far as it exists.
[[nodiscard]] constexpr RankRange group_of(int rank, int width, int ranks) {
  const int first = rank & -width;
  return {first, first + width < ranks ? first + width : ranks};
}

// The rank itself if it exists, and otherwise the one of its group that stands in for it.
// The group is not empty.
[[nodiscard]] constexpr int stand_in(int rank, int width, int ranks) {
  int found = rank & -width;
  for (int bit = width / 2; bit != 0; bit /= 2) {
    if ((rank & bit) != 0 && found + bit < ranks) found += bit;
  }
  return found;
}

// The ranks of the other half that rank is paired with. There is none if that half is absent, and
// there are several if rank stands in for absent ones. Then rank xor distance is the first.
[[nodiscard]] inline std::vector<int> partners_of(int rank, int distance, int ranks) {
  const RankRange other = group_of(rank ^ distance, distance, ranks);
  if (other.empty()) return {};
  if (rank < other.first) return {stand_in(rank ^ distance, distance, ranks)};
  std::vector<int> partners;
  for (int lower = other.first; lower < other.end; ++lower) {
    if (stand_in(lower ^ distance, distance, ranks) == rank) partners.push_back(lower);
  }
  return partners;
}

}  // namespace rf::algorithms
