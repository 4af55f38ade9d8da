#include "catalogue/call.hpp"

#include <fmt/core.h>

namespace rf::catalogue_tool {
namespace {

using algorithms::Block;
using algorithms::kNobody;

constexpr std::array kPatternNames = {"regular", "ragged", "mirrored"};
constexpr size_t kGapBytes = 3;

// Rank 0 keeps a block of the full size.
size_t bytes_between(const Call& call, int sender, int receiver) {
  const size_t count = call.shape.bytes / call.shape.element_bytes;
  if (call.pattern == Pattern::kRegular || sender + receiver == 0) return call.shape.bytes;
  if (call.pattern == Pattern::kMirrored && sender > receiver) std::swap(sender, receiver);
  const uint64_t draw = scramble(scramble(scramble(call.ranks()) + sender) + receiver);
  const std::array<size_t, 4> counts = {0, std::min<size_t>(count, 1), (draw >> 8) % (count + 1),
                                        count};
  return counts[draw % counts.size()] * call.shape.element_bytes;
}

Block labelled(size_t bytes) { return {0, bytes, make_label(bytes, RF_BYTE)}; }

template <typename BytesOf>
std::vector<Block> lay_out(const Call& call, BytesOf bytes_of) {
  const bool is_summed = call.shape.collective == Collective::kReduceScatterV;
  const bool is_dense = is_summed || call.pattern == Pattern::kRegular;
  std::vector<Block> blocks(call.ranks());
  size_t offset = 0;
  for (int position = 0; position < call.ranks(); ++position) {
    const int index = is_dense ? position : call.ranks() - 1 - position;
    if (!is_dense) offset += kGapBytes;
    const size_t bytes = bytes_of(index);
    blocks[index] = {offset, bytes, is_summed ? 0 : labelled(bytes).label};
    offset += bytes;
  }
  return blocks;
}

int target_of(const Call& call, int rank) {
  if (call.pattern == Pattern::kRegular) return (rank + 1) % call.ranks();
  if (call.pattern == Pattern::kRagged && rank % 3 == 0) return kNobody;
  return call.ranks() - 1 - rank;
}

}  // namespace

algorithms::Problem Call::problem() const {
  algorithms::Problem agreed = shape;
  if (is_uneven(shape.collective) && shape.collective != Collective::kReduceScatterV) {
    agreed.bytes = 0;
  }
  return agreed;
}

RankBlocks Call::blocks(int rank) const {
  RankBlocks blocks;
  if (shape.collective == Collective::kPermute) {
    blocks.target = target_of(*this, rank);
    for (int source = 0; source < ranks(); ++source) {
      if (target_of(*this, source) == rank) blocks.source = source;
    }
  }
  if (!is_uneven(shape.collective)) return blocks;

  const CollectiveInfo& info = info_of(shape.collective);
  const bool sends_blocks = info.has(CollectiveInfo::kSendsBlocks);
  if (sends_blocks && info.has(CollectiveInfo::kReceivesBlocks)) {
    blocks.sent = lay_out(*this, [&](int peer) { return bytes_between(*this, rank, peer); });
    blocks.received = lay_out(*this, [&](int peer) { return bytes_between(*this, peer, rank); });
    return blocks;
  }
  const auto bytes_of = [&](int owner) { return bytes_between(*this, owner, owner); };
  if (!has_root(shape.collective) || rank == shape.root) {
    (sends_blocks ? blocks.sent : blocks.received) = lay_out(*this, bytes_of);
  }
  (sends_blocks ? blocks.received : blocks.sent).push_back(labelled(bytes_of(rank)));
  if (shape.collective == Collective::kReduceScatterV) {
    blocks.received[0].label = 0;
    blocks.overwrites_start =
        pattern == Pattern::kMirrored || (pattern == Pattern::kRagged && rank % 2 == 1);
  }
  return blocks;
}

std::string Call::describe() const {
  std::string text =
      fmt::format("{} ranks on {} cores, messages of at most {} bytes, {} bytes", ranks(),
                  shape.topology.cores, shape.topology.max_message_bytes, shape.bytes);
  if (placement) text += ", hosts " + describe_placement(*placement);
  if (is_reduction(shape.collective)) {
    text += fmt::format(", elements of {}, growth {}{}{}", shape.element_bytes, shape.growth,
                        shape.has_scales ? ", with scales" : "",
                        shape.may_reorder ? ", in any order" : "");
  }
  if (has_root(shape.collective)) text += fmt::format(", root {}", shape.root);
  if (is_uneven(shape.collective) || shape.collective == Collective::kPermute) {
    text += fmt::format(", {}", kPatternNames[static_cast<size_t>(pattern)]);
  }
  return text;
}

}  // namespace rf::catalogue_tool
