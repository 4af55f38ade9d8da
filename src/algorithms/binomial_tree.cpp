// Binomial tree. Each aligned group of 1, 2, 4, ... ranks has a leader: the root if it is in the
// group, and otherwise the group's first rank. Of the leaders of two halves, the one that leads the
// whole is the other's parent. Ranks are not rotated by the root, which keeps the order canonical.
//
// Needs: room in a message for a partial result, or in a gather or a scatter for a byte of 2^(L-1)
// blocks.
// Cost: L hops. A broadcast reads m bytes and a reduce L m; the root of a gather or a scatter moves
// (n - 1) m.
#include "algorithms/algorithms.hpp"
#include "algorithms/butterfly.hpp"
#include "algorithms/cost.hpp"
#include "algorithms/steps.hpp"
#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

struct Subtree {
  int leader;
  RankRange ranks;
};

struct Node {
  std::vector<Subtree> children;  // The nearest first.
  Peers parent;                   // None at the root.
  RankRange ranks;                // That this rank leads.
};

Node find_node(const Builder& builder, int root) {
  const auto leader_of = [&](RankRange group) { return group.contains(root) ? root : group.first; };
  const int rank = builder.rank();
  Node node{.children = {}, .parent = {}, .ranks = {rank, rank + 1}};
  for (int distance = 1; distance < builder.size(); distance *= 2) {
    const RankRange whole = group_of(rank, 2 * distance, builder.size());
    if (leader_of(whole) != rank) {
      node.parent = builder.only(leader_of(whole));
      break;
    }
    const RankRange other = group_of(rank ^ distance, distance, builder.size());
    if (!other.empty()) node.children.push_back({leader_of(other), other});
    node.ranks = whole;
  }
  return node;
}

void broadcast(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const Node node = find_node(builder, problem.root);
  std::vector<int> children;
  for (const Subtree& child : node.children | std::views::reverse) children.push_back(child.leader);
  if (builder.rank() == problem.root) {
    builder.send(input(), builder.list(children), problem.bytes);
    builder.copy(input(), output(), problem.bytes);
  } else {
    builder.add({.from = node.parent}, {.bytes = problem.bytes, .sink = output()});
    builder.send(output(), builder.list(children), problem.bytes);
  }
}

void reduce(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const Node node = find_node(builder, problem.root);
  Place value = input();
  Step last = pass_on(node.parent);
  for (const Subtree& child : node.children) {
    if (&child == &node.children.back()) {
      last = combine_with(builder, child.leader, node.parent);
    } else {
      const Place sink = builder.scratch_for(value);
      builder.add(combine_with(builder, child.leader),
                  {.bytes = problem.bytes, .source = value, .sink = sink});
      value = sink;
    }
  }
  if (builder.rank() == problem.root) {
    builder.add(completing(builder, last),
                {.bytes = problem.bytes, .source = value, .sink = output()});
  } else {
    builder.add(last, {.bytes = problem.bytes, .source = value});
  }
}

// Where the blocks of a subtree pass through a rank.
class Transit {
 public:
  // The root has all blocks in `all`. Any other rank has its own in `own`, and the rest in scratch.
  Transit(Builder& builder, const Problem& problem, RankRange ranks, Place all, Place own)
      : bytes_(problem.bytes), first_(ranks.first) {
    for (int block = ranks.first; block < ranks.end; ++block) {
      if (builder.rank() == problem.root) {
        places_.push_back({all.region, block * bytes_});
      } else {
        places_.push_back(block == builder.rank() ? own : builder.scratch());
      }
    }
  }

  [[nodiscard]] std::vector<Part> parts(RankRange blocks, Place Part::* role) const {
    std::vector<Part> parts(blocks.end - blocks.first, {.bytes = bytes_});
    for (int block = blocks.first; block < blocks.end; ++block) {
      parts[block - blocks.first].*role = places_[block - first_];
    }
    return parts;
  }

 private:
  size_t bytes_;
  int first_;
  std::vector<Place> places_;
};

void gather(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const Node node = find_node(builder, problem.root);
  const Transit transit(builder, problem, node.ranks, output(), input());
  const bool is_root = builder.rank() == problem.root;
  if (is_root) builder.copy(input(), output(problem.root * problem.bytes), problem.bytes);
  for (const Subtree& child : node.children) {
    builder.add({.from = builder.only(child.leader)}, transit.parts(child.ranks, &Part::sink));
  }
  if (!is_root) builder.add({.to = node.parent}, transit.parts(node.ranks, &Part::source));
}

void scatter(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const Node node = find_node(builder, problem.root);
  const Transit transit(builder, problem, node.ranks, input(), output());
  const bool is_root = builder.rank() == problem.root;
  if (!is_root) builder.add({.from = node.parent}, transit.parts(node.ranks, &Part::sink));
  for (const Subtree& child : node.children | std::views::reverse) {
    builder.add({.to = builder.only(child.leader)}, transit.parts(child.ranks, &Part::source));
  }
  if (is_root) builder.copy(input(problem.root * problem.bytes), output(), problem.bytes);
}

Offer offer(const Problem& problem) {
  const int ranks = problem.topology.ranks;
  const double levels = levels_of(ranks);
  const double bytes = problem.bytes * problem.growth;
  Work work{.flow = Flow::kRelayed,
            .traffic = Traffic::kOneWay,
            .hops = levels_of(ranks),
            .part_bytes = problem.bytes,
            .chunk_bytes = fit_relayed_chunk(problem, problem.growth),
            .busiest = {.messages = levels, .sent = bytes, .received = bytes},
            .mean = {.messages = 2, .sent = bytes / 2, .received = bytes},
            .reach = {Partners::kTree}};
  if (problem.collective == Collective::kReduce) {
    work.busiest = {.messages = levels, .received = levels * bytes, .local = levels * bytes};
    work.mean = {.messages = 2, .sent = bytes, .received = bytes, .local = bytes};
  } else if (problem.collective == Collective::kBroadcast) {
    work.reach.copies = levels;
  } else {
    const double others = ranks - 1;
    const double relayed = levels * bytes / 2;
    work.chunk_bytes = fit_relayed_chunk(problem, top_distance(ranks));
    work.busiest = {
        .messages = levels, .parts = others, .received = others * bytes, .local = bytes};
    work.mean = {.messages = 2, .parts = levels, .sent = relayed, .received = relayed};
    if (problem.collective == Collective::kScatter) {
      std::swap(work.busiest.sent, work.busiest.received);
    }
  }
  return price(problem, work);
}

constexpr const char* kName = "binomial_tree";
constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kBroadcast, kName, Order::kCanonical, offer, broadcast},
    {Collective::kReduce, kName, Order::kCanonical, offer, reduce},
    {Collective::kGather, kName, Order::kCanonical, offer, gather},
    {Collective::kScatter, kName, Order::kCanonical, offer, scatter},
});

}  // namespace

std::span<const Entry> binomial_tree() { return kEntries; }

}  // namespace rf::algorithms
