#include "base/placement.hpp"

#include <algorithm>
#include <bit>
#include <map>

namespace rf {
namespace {

std::vector<int> number_hosts(std::span<const int> labels) {
  std::map<int, int> numbers;
  std::vector<int> hosts;
  hosts.reserve(labels.size());
  for (const int label : labels) {
    hosts.push_back(numbers.try_emplace(label, static_cast<int>(numbers.size())).first->second);
  }
  return hosts;
}

std::vector<std::vector<int>> list_ranks(std::span<const int> host_of) {
  std::vector<std::vector<int>> lists(std::ranges::max(host_of) + 1);
  for (int rank = 0; rank < std::ssize(host_of); ++rank) lists[host_of[rank]].push_back(rank);
  return lists;
}

std::vector<int> number_seats(std::span<const std::vector<int>> lists, size_t ranks) {
  std::vector<int> seats(ranks);
  for (const std::vector<int>& list : lists) {
    for (int seat = 0; seat < std::ssize(list); ++seat) seats[list[seat]] = seat;
  }
  return seats;
}

Pieces one_piece(int ranks) {
  return {.count = 1, .smallest = ranks, .largest = ranks, .lowest_split = 0};
}

int left_half(int count) { return static_cast<int>(std::bit_floor(count - 1U)); }

Pieces join(const Pieces& left, const Pieces& right, int split, bool crosses) {
  Pieces whole{left.count + right.count,
               std::min(left.smallest, right.smallest),
               std::max(left.largest, right.largest),
               std::max(left.height, right.height) + 1,
               split,
               left.crossings + right.crossings + (crosses ? 1 : 0),
               std::max(left.crossing_height, right.crossing_height) + (crosses ? 1 : 0)};
  for (const Pieces& half : {left, right}) {
    if (half.count > 1) whole.lowest_split = std::min(whole.lowest_split, half.lowest_split);
  }
  return whole;
}

Pieces cut_ranks(const Placement& placement, int first, int end) {
  if (placement.share_a_host(first, end)) return one_piece(end - first);
  const int middle = first + left_half(end - first);
  return join(cut_ranks(placement, first, middle), cut_ranks(placement, middle, end),
              middle - first, placement.host_of(first) != placement.host_of(middle));
}

Pieces cut_hosts(const Placement& placement, int first, int end) {
  if (end - first == 1) return one_piece(static_cast<int>(placement.ranks_on(first).size()));
  const int middle = first + left_half(end - first);
  return join(cut_hosts(placement, first, middle), cut_hosts(placement, middle, end),
              middle - first, true);
}

bool has_aligned_blocks(const Placement& placement) {
  const size_t block = placement.ranks_on(0).size();
  for (int rank = 0; rank < placement.ranks(); ++rank) {
    if (placement.host_of(rank) != rank / static_cast<int>(block)) return false;
  }
  return std::has_single_bit(block) || placement.hosts() == 1;
}

// Ranks whose partner does not exist are left out.
template <typename PartnerOf>
double share_apart(const Placement& placement, PartnerOf partner_of) {
  double pairs = 0;
  double apart = 0;
  for (int rank = 0; rank < placement.ranks(); ++rank) {
    const int partner = partner_of(rank);
    if (partner >= placement.ranks()) continue;
    ++pairs;
    if (placement.host_of(rank) != placement.host_of(partner)) ++apart;
  }
  return apart / pairs;
}

Separation measure_separation(const Placement& placement) {
  const int ranks = placement.ranks();
  Separation separation;
  for (int host = 0; host < placement.hosts() && ranks > 1; ++host) {
    const auto own = static_cast<double>(placement.ranks_on(host).size());
    separation.of_all_pairs += own / ranks * (ranks - own) / (ranks - 1);
  }
  for (int distance = 1; distance < ranks; distance *= 2) {
    separation.by_xor.push_back(share_apart(placement, [&](int rank) { return rank ^ distance; }));
    separation.by_shift.push_back(
        share_apart(placement, [&](int rank) { return (rank + distance) % ranks; }));
  }
  return separation;
}

}  // namespace

// The last four read only the members before them.
Placement::Placement(std::span<const int> labels)
    : host_of_(number_hosts(labels)),
      ranks_on_(list_ranks(host_of_)),
      seat_of_(number_seats(ranks_on_, labels.size())),
      canonical_pieces_(cut_ranks(*this, 0, ranks())),
      whole_hosts_(cut_hosts(*this, 0, hosts())),
      is_aligned_(has_aligned_blocks(*this)),
      separation_(measure_separation(*this)) {}

}  // namespace rf
