// Double binary tree, after Sanders, Speck and Träff: each half of the message is folded up a
// binary tree, and its result is sent down again. The leaves of one tree are the inner ranks of the
// other, so all ranks have the same work.
//
// Every level is a stage, and every message is read one stage after it was sent. Two ranks may be
// neighbours in both trees, which makes at most four messages in flight.
//
// Needs: room in a message for a partial result, and leave to rotate the order.
// Cost: 2 L hops and 2 m bytes.
#include "algorithms/algorithms.hpp"
#include "algorithms/butterfly.hpp"
#include "algorithms/cost.hpp"
#include "algorithms/steps.hpp"
#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

// The top of the subtree that holds the positions strictly between low and high.
int top_between(int low, int high) {
  return high - low < 2 ? kNobody : low + top_distance(high - low);
}

struct Node {
  int depth = 0;
  Peers parent;
  Peers children;
  uint32_t children_before = 0;
};

// Position 0 is the root, and the odd positions are the leaves. The second tree mirrors the first,
// or shifts it by one if mirroring would keep odd ranks odd.
Node find_node(Builder& builder, int tree) {
  const int ranks = builder.size();
  const auto rank_at = [&](int position) {
    if (tree == 0) return position;
    return ranks % 2 == 0 ? ranks - 1 - position : (position + 1) % ranks;
  };
  const int own = tree == 1 && ranks % 2 != 0 ? builder.ahead(-1) : rank_at(builder.rank());

  Node node;
  int low = 0;
  int high = ranks;
  for (int position = 0; position != own; position = top_between(low, high)) {
    (own < position ? high : low) = position;
    node.parent = builder.only(rank_at(position));
    ++node.depth;
  }
  std::vector<int> children;
  for (const int child : {top_between(low, own), top_between(own, high)}) {
    if (child == kNobody) continue;
    children.push_back(rank_at(child));
    if (child < own) node.children_before = 1;
  }
  node.children = builder.list(children);
  return node;
}

void all_reduce(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const Slices halves = Slices::cut(problem, 2);
  const std::array nodes = {find_node(builder, 0), find_node(builder, 1)};
  const int height = levels_of(builder.size());
  for (int stage = 0; stage <= 2 * height; ++stage, builder.next_stage()) {
    for (const int tree : {0, 1}) {
      const Node& node = nodes[tree];
      const size_t bytes = halves.bytes(tree);
      const Place source = input(halves.offset(tree));
      const Place result = output(halves.offset(tree));
      const Step fold{.action = Action::kCombine,
                      .from = node.children,
                      .source_index = node.children_before,
                      .to = node.depth == 0 ? node.children : node.parent};
      if (node.depth == 0 && stage == height) {
        builder.add(completing(builder, fold), {.bytes = bytes, .source = source, .sink = result});
      } else if (stage == height - node.depth) {
        builder.add(fold, {.bytes = bytes, .source = source});
      } else if (stage == height + node.depth) {
        builder.add({.from = node.parent}, {.bytes = bytes, .sink = result});
        builder.send(result, node.children, bytes);
      }
    }
  }
}

Offer offer(const Problem& problem) {
  const double bytes = problem.bytes;
  const double partial = bytes * problem.growth;
  return price(problem, {.flow = Flow::kRelayed,
                         .traffic = one_way_beyond_two(problem),
                         .hops = 2 * levels_of(problem.topology.ranks),
                         .part_bytes = Slices::cut(problem, 2).longest,
                         .chunk_bytes = fit_relayed_chunk(problem, problem.growth),
                         .busiest = {.messages = 8,
                                     .sent = partial + bytes / 2,
                                     .received = partial + bytes,
                                     .local = bytes},
                         .reach = {Partners::kTree, 1,
                                   (partial + bytes) / std::max(1.0, partial + bytes / 2)}});
}

constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kAllReduce, "double_binary_tree", Order::kRotated, offer, all_reduce},
});

}  // namespace

std::span<const Entry> double_binary_tree() { return kEntries; }

}  // namespace rf::algorithms
