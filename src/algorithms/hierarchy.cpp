#include "algorithms/hierarchy.hpp"

#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

// How many slices one takes in over so many joins, if it holds that many and keeps half at each.
double taken_in(double slices, int joins) {
  double sum = 0;
  for (int join = 0; join < joins; ++join) {
    slices /= 2;
    sum += std::max(1.0, slices);
  }
  return sum;
}

// Adds the way up a tree, on which a slice takes that many bytes, or the same way down.
void count_phase(const Placement& placement, const Pieces& pieces, const Division& division,
                 double bytes, bool is_upward, Work& work) {
  const double ranks = placement.ranks();
  const int carriers = std::min(division.carriers, pieces.largest);
  const int held = static_cast<int>(divide_up(division.slices, carriers));
  const double whole = division.slices * bytes;
  const auto add = [&](Load& load, double messages, double inward, double outward) {
    load.messages += messages;
    (is_upward ? load.received : load.sent) += inward;
    (is_upward ? load.sent : load.received) += outward;
  };
  const auto add_total = [&](Load& load, double messages, double moved) {
    add(load, 2 * messages / ranks, moved / ranks, moved / ranks);
  };
  const auto add_joins = [&](Load& busiest, Load& mean, int height, int count) {
    add(busiest, height + std::min(height, levels_of(held)), taken_in(held, height) * bytes,
        (held - 1) * bytes);
    add_total(mean, count * std::min(division.slices, 2 * carriers), count * whole);
  };

  const double others = pieces.largest - 1;
  // Results are written once for all the ranks of a host.
  add(work.busiest, others + carriers - 1, (is_upward ? others : 1) * held * bytes,
      whole - held * bytes);
  add_total(work.mean, (ranks - pieces.count) * carriers, (ranks - pieces.count) * whole);
  add_joins(work.busiest, work.mean, pieces.height, pieces.count - 1);
  work.busiest.parts += held > 1 ? division.slices + held : 0;
  work.hops += pieces.height + (others > 0 ? 1 : 0);

  Crossing& crossing = *work.crossing;
  add_joins(crossing.busiest, crossing.mean, pieces.crossing_height, pieces.crossings);
  crossing.hops += pieces.crossing_height;
  crossing.link_bytes += is_upward ? taken_in(division.slices, pieces.crossing_height) * bytes
                                   : whole - std::max(bytes, whole / placement.hosts());
}

}  // namespace

PieceTree PieceTree::for_folding(const Problem& problem) {
  const Placement& placement = *problem.topology.placement;
  return {placement,
          problem.may_reorder || !is_reduction(problem.collective) || placement.is_aligned()};
}

const Pieces& PieceTree::pieces() const {
  return is_over_hosts_ ? placement_.whole_hosts() : placement_.canonical_pieces();
}

RankRange PieceTree::root() const {
  return {0, is_over_hosts_ ? placement_.hosts() : placement_.ranks()};
}

bool PieceTree::is_piece(RankRange node) const {
  return is_over_hosts_ ? node.end - node.first == 1
                        : placement_.share_a_host(node.first, node.end);
}

std::pair<RankRange, RankRange> PieceTree::split(RankRange node, int position) {
  const int middle = node.first + top_distance(node.end - node.first);
  const RankRange left{node.first, middle};
  const RankRange right{middle, node.end};
  return position < middle ? std::pair(left, right) : std::pair(right, left);
}

std::span<const int> PieceTree::members(RankRange piece) const {
  if (is_over_hosts_) return placement_.ranks_on(piece.first);
  return std::span(placement_.ranks_on(placement_.host_of(piece.first)))
      .subspan(placement_.seat_of(piece.first), piece.end - piece.first);
}

int PieceTree::carrier(RankRange node, const Route& route) const {
  if (route.home != kNobody && node.contains(position_of(route.home))) return route.home;
  while (!is_piece(node)) {
    node = split(node, node.first + (route.sides & top_distance(node.end - node.first))).first;
  }
  const std::span<const int> ranks = members(node);
  return ranks[route.seat * ranks.size() / route.seats];
}

Hierarchy::Hierarchy(Itinerary& itinerary, const Problem& problem, int stages_within_hosts)
    : itinerary_(itinerary),
      builder_(itinerary.builder()),
      tree_(PieceTree::for_folding(problem)),
      hosts_(*problem.topology.placement, true),
      last_fold_stage_(tree_.pieces().height +
                       (tree_.pieces().largest > 1 ? stages_within_hosts : 0)),
      piece_(tree_.root()) {
  for (; !tree_.is_piece(piece_); ++depth_) {
    piece_ = PieceTree::split(piece_, tree_.position_of(builder_.rank())).first;
  }
  const int host = hosts_.position_of(builder_.rank());
  others_in_piece_ = others_among(tree_.members(piece_));
  others_on_host_ = others_among(hosts_.members({host, host + 1}));
}

Peers Hierarchy::others_among(std::span<const int> ranks) const {
  std::vector<int> others(ranks.begin(), ranks.end());
  std::erase(others, builder_.rank());
  return builder_.list(others);
}

void Hierarchy::fold_within_piece(const Route& route) {
  const int carrier = tree_.carrier(piece_, route);
  if (carrier != builder_.rank()) {
    itinerary_.give_away(piece_stage() - 1, route.slice, carrier);
  } else if (others_in_piece_.count != 0) {
    const std::span<const int> members = tree_.members(piece_);
    const auto before = static_cast<int>(std::ranges::find(members, carrier) - members.begin());
    itinerary_.combine(piece_stage(), route.slice, others_in_piece_, before);
  }
}

void Hierarchy::fold_between_pieces(const Route& route, Place sink) { climb(route, sink, false); }

// A join's stage follows from its depth, so each is one stage after those of its halves.
void Hierarchy::climb(const Route& route, Place sink, bool halves_swap) {
  const int rank = builder_.rank();
  if (tree_.carrier(piece_, route) != rank) return;
  RankRange node = tree_.root();
  for (int depth = 0; depth < depth_; ++depth) {
    const auto [own, other] = PieceTree::split(node, tree_.position_of(rank));
    if (tree_.carrier(own, route) == rank) {
      const int stage = last_fold_stage_ - depth;
      const int peer = tree_.carrier(other, route);
      const int before = other.first < own.first ? 1 : 0;
      const bool swaps = halves_swap && depth == 0;
      if (swaps) itinerary_.share(stage - 1, route.slice, peer);
      if (!swaps && tree_.carrier(node, route) != rank) {
        itinerary_.give_away(stage - 1, route.slice, peer);
      } else if (depth == 0) {
        itinerary_.complete(stage, route.slice, builder_.only(peer), before, sink);
      } else {
        itinerary_.combine(stage, route.slice, builder_.only(peer), before);
      }
    }
    node = own;
  }
}

int Hierarchy::spread_between_hosts(const Route& route, int stage, Place sink) {
  return descend(hosts_.root(), route, stage, sink);
}

int Hierarchy::descend(RankRange node, const Route& route, int stage, Place sink) {
  const int rank = builder_.rank();
  for (int holder = hosts_.carrier(node, route); !hosts_.is_piece(node); ++stage) {
    const auto [own, other] = PieceTree::split(node, hosts_.position_of(rank));
    const int next = hosts_.carrier(own, route);
    if (next == rank && holder == rank) {
      itinerary_.send(stage, route.slice, builder_.only(hosts_.carrier(other, route)));
    } else if (next == rank) {
      itinerary_.receive(stage + 1, route.slice, holder, sink);
    }
    holder = next;
    node = own;
  }
  return stage;
}

void Hierarchy::spread_within_host(const Route& route, int stage, Place sink) {
  const int host = hosts_.position_of(builder_.rank());
  const int carrier = hosts_.carrier({host, host + 1}, route);
  if (carrier == builder_.rank()) {
    itinerary_.send(stage, route.slice, others_on_host_);
  } else {
    itinerary_.receive(stage + 1, route.slice, carrier, sink);
  }
}

Hierarchy::Arrival Hierarchy::all_reduce_between_hosts(const Route& route, Place sink) {
  climb(route, sink, tree_.is_over_hosts());
  Route back = route;
  RankRange top = hosts_.root();
  if (tree_.is_over_hosts()) {
    top = PieceTree::split(top, hosts_.position_of(builder_.rank())).first;
  } else {
    back.home = tree_.carrier(tree_.root(), route);
    back.sides = route.slice;
  }
  return {back, descend(top, back, last_fold_stage_, sink)};
}

Work count_hierarchy(const Problem& problem, const Division& division) {
  const Placement& placement = *problem.topology.placement;
  const PieceTree tree = PieceTree::for_folding(problem);
  const bool folds = problem.collective != Collective::kAllGather;
  const bool spreads = problem.collective != Collective::kReduceScatter;
  const double bytes = division.slice_bytes;
  Work work{.flow = Flow::kRelayed,
            .traffic = division.carriers > 1 ? Traffic::kSwapped : Traffic::kOneWay,
            .hops = 0,
            .part_bytes = division.slice_bytes,
            .chunk_bytes = fit_chunk(problem, division.most_in_message * problem.growth),
            .busiest = {},
            .crossing = Crossing()};
  if (folds) count_phase(placement, tree.pieces(), division, bytes * problem.growth, true, work);
  if (spreads) count_phase(placement, placement.whole_hosts(), division, bytes, false, work);
  if (folds && spreads && tree.is_over_hosts()) {
    --work.hops;
    --work.crossing->hops;
  }
  return work;
}

const char* find_lack_of_hosts(const Problem& problem) {
  return problem.topology.hosts() > 1 ? nullptr : "all ranks share one host";
}

const char* find_lack_of_neighbours(const Problem& problem) {
  if (const char* lack = find_lack_of_hosts(problem)) return lack;
  return problem.topology.hosts() < problem.topology.ranks ? nullptr : "no ranks share a host";
}

}  // namespace rf::algorithms
