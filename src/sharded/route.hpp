// Sorts one rank's indices by the ranks that have their rows, and finds those that repeat.
//
// A position counts through the indices in row-major order. An entry is a position's place after
// the sort, which is stable. The list is what the owners are told: the row, in its shard, of each
// entry or of each distinct one. Both are ordered by owner, with this rank's own part last.
#pragma once

#include <span>
#include <vector>

#include "kernels/scatter/routines.hpp"
#include "sharded/partition.hpp"
#include "sharded/scratch.hpp"

namespace rf::sharded {

using kernels::Range;

class Route {
 public:
  Route(int rank, int ranks);

  struct Listing {
    bool merges_repeats;
    bool has_own_rows;
  };

  // rows has one for each position, or kOutside to leave it out, and fewer than 2^31 in all.
  void find(const Partition& partition, std::span<const int64_t> rows, Listing listing);

  [[nodiscard]] Range entries_of(int rank) const { return entries_[rank]; }
  // For each entry: its position, its row in its shard, and its place in the list. The last is only
  // for listed entries, and if repeats are merged.
  [[nodiscard]] std::span<const int32_t> positions() const { return positions_; }
  [[nodiscard]] std::span<const int64_t> local_rows() const { return local_rows_; }
  [[nodiscard]] std::span<const int32_t> places() const { return places_; }

  [[nodiscard]] std::span<const int64_t> list() const { return list_; }
  // Each rank's part of the list.
  [[nodiscard]] std::span<const Range> parts() const { return parts_; }

 private:
  void sort(const Partition& partition, std::span<const int64_t> rows);
  void merge_repeats();

  int rank_;
  std::vector<int> order_;        // Of the ranks' parts.
  std::vector<int32_t> cursors_;  // For each rank, and last for positions that are left out.
  std::vector<Range> entries_;
  std::vector<Range> parts_;
  std::span<int32_t> positions_;
  std::span<int64_t> local_rows_;
  std::span<int32_t> places_;
  std::span<int64_t> list_;

  Scratch position_memory_;
  Scratch row_memory_;
  Scratch place_memory_;
  Scratch list_memory_;
  Scratch hash_memory_;
};

// The items of a span that a range names.
template <typename T>
[[nodiscard]] std::span<T> part_of(std::span<T> items, Range range) {
  return items.subspan(range.begin, range.size());
}

}  // namespace rf::sharded
