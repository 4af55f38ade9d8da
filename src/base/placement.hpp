// Which ranks share a host, and with it memory. What planning asks of that is counted once, here.
#pragma once

#include <span>
#include <vector>

namespace rf {

// A fold's tree, cut where a subtree lies wholly on one host. Such a subtree is a piece.
struct Pieces {
  int count = 0;
  int smallest = 0;  // In ranks.
  int largest = 0;
  int height = 0;        // Of the tree above the pieces.
  int lowest_split = 0;  // The width of the narrowest left half in that tree.
  // Its joins whose halves start on different hosts: all, and the most above any one piece.
  int crossings = 0;
  int crossing_height = 0;
};

// The shares of pairs of ranks that are on different hosts.
struct Separation {
  double of_all_pairs = 0;
  // For distance = 1, 2, 4, ...
  std::vector<double> by_xor;    // Rank r and r xor distance.
  std::vector<double> by_shift;  // Rank r and the one so far ahead round the ring.
};

// Hosts are numbered in the order of their lowest ranks.
class Placement {
 public:
  // Ranks with equal labels share a host. There is at least one.
  explicit Placement(std::span<const int> labels);

  [[nodiscard]] int ranks() const { return static_cast<int>(host_of_.size()); }
  [[nodiscard]] int hosts() const { return static_cast<int>(ranks_on_.size()); }
  [[nodiscard]] int host_of(int rank) const { return host_of_[rank]; }
  // In rising order.
  [[nodiscard]] const std::vector<int>& ranks_on(int host) const { return ranks_on_[host]; }
  // Where rank is among those of its host.
  [[nodiscard]] int seat_of(int rank) const { return seat_of_[rank]; }
  [[nodiscard]] bool share_a_host(int first, int end) const {
    return host_of(first) == host_of(end - 1) &&
           seat_of(end - 1) - seat_of(first) == end - 1 - first;
  }

  // Of the canonical fold over the ranks.
  [[nodiscard]] const Pieces& canonical_pieces() const { return canonical_pieces_; }
  // Of a fold over each host's ranks, and then over the hosts.
  [[nodiscard]] const Pieces& whole_hosts() const { return whole_hosts_; }
  // Whether those are the same fold.
  [[nodiscard]] bool is_aligned() const { return is_aligned_; }

  [[nodiscard]] const Separation& separation() const { return separation_; }

 private:
  std::vector<int> host_of_;
  std::vector<std::vector<int>> ranks_on_;
  std::vector<int> seat_of_;
  Pieces canonical_pieces_;
  Pieces whole_hosts_;
  bool is_aligned_;
  Separation separation_;
};

}  // namespace rf
