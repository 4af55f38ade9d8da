// What the algorithms that know of hosts share.
//
// A piece is as many ranks of one host as may be folded on their own: all of them where the order
// is free, and otherwise a subtree of the canonical fold that the host holds wholly. In each piece
// one rank carries a slice. Pieces are joined two at a time as the fold's tree has it, and of the
// two carriers one goes on. A result enters each host once, along a tree over whole hosts.
//
// In the cost formulas H is the number of hosts, and k that of the ranks on the fullest.
#pragma once

#include "algorithms/butterfly.hpp"
#include "algorithms/cost.hpp"
#include "algorithms/itinerary.hpp"

namespace rf::algorithms {

// Who carries one slice.
struct Route {
  int slice = 0;
  // In each piece, the rank that is as far along as this seat is among so many.
  int seat = 0;
  int seats = 1;
  // At a join whose left half has width w, the right half goes on if this has the bit w.
  int sides = 0;
  int home = kNobody;  // It carries the slice in every subtree that holds it.
};

// A fold's tree down to its pieces. Its nodes are ranges of hosts or of ranks.
class PieceTree {
 public:
  PieceTree(const Placement& placement, bool is_over_hosts)
      : placement_(placement), is_over_hosts_(is_over_hosts) {}
  // The one with the largest pieces that the problem's order allows.
  [[nodiscard]] static PieceTree for_folding(const Problem& problem);

  [[nodiscard]] bool is_over_hosts() const { return is_over_hosts_; }
  [[nodiscard]] const Pieces& pieces() const;
  [[nodiscard]] int position_of(int rank) const {
    return is_over_hosts_ ? placement_.host_of(rank) : rank;
  }

  [[nodiscard]] RankRange root() const;
  [[nodiscard]] bool is_piece(RankRange node) const;
  // The half that holds the position, and then the other.
  [[nodiscard]] static std::pair<RankRange, RankRange> split(RankRange node, int position);
  [[nodiscard]] std::span<const int> members(RankRange piece) const;
  [[nodiscard]] int carrier(RankRange node, const Route& route) const;

 private:
  const Placement& placement_;
  bool is_over_hosts_;
};

// One rank's part in the four phases. Each adds to the itinerary what it does with one slice.
class Hierarchy {
 public:
  // The pieces may take so many stages for their own folds.
  Hierarchy(Itinerary& itinerary, const Problem& problem, int stages_within_hosts = 1);

  [[nodiscard]] const PieceTree& tree() const { return tree_; }
  // The stage in which this rank's piece has been folded, and the one in which all have been.
  [[nodiscard]] int piece_stage() const { return last_fold_stage_ - depth_; }
  [[nodiscard]] int last_fold_stage() const { return last_fold_stage_; }

  void fold_within_piece(const Route& route);
  // The carrier of the whole tree gets the result.
  void fold_between_pieces(const Route& route, Place sink);

  // That carrier, in the tree over hosts, has the result in `stage`. Gives the stage in which this
  // host's carrier has it.
  int spread_between_hosts(const Route& route, int stage, Place sink);
  void spread_within_host(const Route& route, int stage, Place sink);

  struct Arrival {
    Route route;
    int stage;
  };
  // fold_between_pieces and then spread_between_hosts. If both use the same tree, its two halves
  // swap their partial results, which saves a hop.
  Arrival all_reduce_between_hosts(const Route& route, Place sink);

 private:
  void climb(const Route& route, Place sink, bool halves_swap);
  int descend(RankRange node, const Route& route, int stage, Place sink);
  [[nodiscard]] Peers others_among(std::span<const int> ranks) const;

  Itinerary& itinerary_;
  Builder& builder_;
  PieceTree tree_;
  PieceTree hosts_;
  int last_fold_stage_;
  RankRange piece_;  // This rank's.
  int depth_ = 0;    // Of that piece.
  Peers others_in_piece_;
  Peers others_on_host_;
};

// How a call is divided among the ranks of a host.
struct Division {
  int slices;
  size_t slice_bytes;
  int carriers;         // On the fullest host.
  int most_in_message;  // Slices.
};

// The problem spans hosts.
[[nodiscard]] Work count_hierarchy(const Problem& problem, const Division& division);

// Why a hierarchy cannot serve the problem, or null. Some need a host with several ranks.
[[nodiscard]] const char* find_lack_of_hosts(const Problem& problem);
[[nodiscard]] const char* find_lack_of_neighbours(const Problem& problem);

}  // namespace rf::algorithms
