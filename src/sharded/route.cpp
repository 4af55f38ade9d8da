#include "sharded/route.hpp"

#include <algorithm>
#include <bit>

#include "kernels/indexed/indices.hpp"

namespace rf::sharded {
namespace {

// A collision is a mispredicted branch, which costs more than clearing several slots.
size_t hash_slots(int64_t rows) { return std::bit_ceil(static_cast<size_t>(4 * rows) + 2); }

// Its high bits count. Two rounds, since one bunches up the multiples of some strides.
uint64_t hash(uint64_t row) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  row *= kGoldenRatio;
  return (row ^ (row >> 32U)) * kGoldenRatio;
}

// Appends the distinct rows to the list, from next on, and notes where each row is. Returns the new
// end. slots are for an open hash table of 1 + the index of a row's first occurrence.
int32_t list_distinct(std::span<const int64_t> rows, std::span<uint32_t> slots, int64_t* list,
                      int32_t next, int32_t* places) {
  std::ranges::fill(slots, 0);
  const size_t mask = slots.size() - 1;
  const int shift = std::countl_zero(mask);
  for (uint32_t index = 0; index < rows.size(); ++index) {
    const int64_t row = rows[index];
    // An empty slot stands for this very occurrence, so that nothing branches on being new.
    const auto first_in = [&](size_t slot) { return std::min(slots[slot] - 1, index); };
    size_t slot = hash(row) >> shift;
    while (rows[first_in(slot)] != row) slot = (slot + 1) & mask;
    const uint32_t first = first_in(slot);
    slots[slot] = first + 1;
    places[index] = static_cast<int32_t>(first);
  }
  for (uint32_t index = 0; index < rows.size(); ++index) {
    const auto first = static_cast<uint32_t>(places[index]);
    places[index] = next;
    places[index] = places[first];
    list[next] = rows[index];
    next += first == index ? 1 : 0;
  }
  return next;
}

}  // namespace

Route::Route(int rank, int ranks)
    : rank_(rank), cursors_(ranks + 1), entries_(ranks), parts_(ranks) {
  for (int peer = 0; peer < ranks; ++peer) {
    if (peer != rank) order_.push_back(peer);
  }
  order_.push_back(rank);
}

void Route::find(const Partition& partition, std::span<const int64_t> rows, Listing listing) {
  sort(partition, rows);
  parts_ = entries_;
  if (!listing.has_own_rows) parts_[rank_].end = parts_[rank_].begin;
  list_ = local_rows_.first(parts_[rank_].end);
  if (listing.merges_repeats) merge_repeats();
}

void Route::sort(const Partition& partition, std::span<const int64_t> rows) {
  positions_ = position_memory_.take<int32_t>(std::ssize(rows));
  local_rows_ = row_memory_.take<int64_t>(std::ssize(rows));
  partition.with_locator([&](auto locate) {
    const auto home_of = [locate, nobody = Home{partition.ranks(), 0}](int64_t row) {
      return row == kernels::kOutside ? nobody : locate(row);
    };
    int32_t* const cursors = cursors_.data();
    std::ranges::fill(cursors_, 0);
    for (const int64_t row : rows) ++cursors[home_of(row).rank];
    int64_t end = 0;
    for (const int rank : order_) {
      entries_[rank] = {end, end + cursors[rank]};
      cursors[rank] = static_cast<int32_t>(end);
      end = entries_[rank].end;
    }
    cursors_.back() = static_cast<int32_t>(end);
    int32_t position = 0;
    for (const int64_t row : rows) {
      const Home home = home_of(row);
      const int32_t entry = cursors[home.rank]++;
      positions_[entry] = position++;
      local_rows_[entry] = home.row;
    }
  });
}

void Route::merge_repeats() {
  const int64_t longest = std::ranges::max(parts_, {}, &Range::size).size();
  const std::span slots = hash_memory_.take<uint32_t>(static_cast<int64_t>(hash_slots(longest)));
  places_ = place_memory_.take<int32_t>(std::ssize(list_));
  list_ = list_memory_.take<int64_t>(std::ssize(list_));
  int32_t end = 0;
  for (const int rank : order_) {
    const Range entries = parts_[rank];
    const int32_t begin = end;
    end = list_distinct(part_of(local_rows_, entries), slots.first(hash_slots(entries.size())),
                        list_.data(), begin, places_.data() + entries.begin);
    parts_[rank] = {begin, end};
  }
  list_ = list_.first(end);
}

}  // namespace rf::sharded
