#include "catalogue/meaning.hpp"

#include "transport/transport.hpp"

namespace rf::catalogue_tool {
namespace {

using algorithms::Block;
using schedule::Duty;
using schedule::Range;
using Kind = schedule::Result::Kind;

class Meaning {
 public:
  explicit Meaning(const Call& call)
      : shape_(call.shape), info_(info_of(shape_.collective)), ranks_(call.ranks()) {
    for (int rank = 0; rank < ranks_; ++rank) blocks_.push_back(call.blocks(rank));
  }

  [[nodiscard]] Duty duty_of(int rank) const {
    Duty duty;
    if (sends(rank)) {
      for (int peer = 0; peer < (sends_blocks() ? ranks_ : 1); ++peer) {
        duty.input.push_back(sent(rank, peer));
      }
    }
    if (receives(rank)) add_results(rank, duty);
    if (sends(rank) && receives(rank)) add_in_place_forms(rank, duty);
    return duty;
  }

 private:
  [[nodiscard]] bool is(Collective collective) const { return shape_.collective == collective; }
  [[nodiscard]] bool sends_blocks() const { return info_.has(CollectiveInfo::kSendsBlocks); }
  [[nodiscard]] bool receives_blocks() const { return info_.has(CollectiveInfo::kReceivesBlocks); }
  [[nodiscard]] bool flows_to_root() const {
    return has_root(shape_.collective) && (is(Collective::kReduce) || receives_blocks());
  }
  [[nodiscard]] bool sends(int rank) const {
    if (is(Collective::kPermute)) return blocks_[rank].target != algorithms::kNobody;
    return !has_root(shape_.collective) || flows_to_root() || rank == shape_.root;
  }
  [[nodiscard]] bool receives(int rank) const {
    return is(Collective::kExclusiveScan) ? rank != 0 : !flows_to_root() || rank == shape_.root;
  }

  [[nodiscard]] Range block(const std::vector<Block>& listed, int index) const {
    if (is_uneven(shape_.collective)) return {listed[index].offset, listed[index].bytes};
    return {index * shape_.bytes, shape_.bytes};
  }
  // The part of rank's buffer that is for peer, or from it.
  [[nodiscard]] Range sent(int rank, int peer) const {
    return block(blocks_[rank].sent, sends_blocks() ? peer : 0);
  }
  [[nodiscard]] Range received(int rank, int peer) const {
    return block(blocks_[rank].received, receives_blocks() ? peer : 0);
  }

  void add_results(int rank, Duty& duty) const {
    const auto copy_from = [&](int peer) {
      duty.output.push_back(
          {Kind::kCopy, received(rank, peer), peer, peer + 1, sent(peer, rank).offset});
    };
    if (is_reduction(shape_.collective) || is(Collective::kBarrier)) {
      int end_rank = ranks_;
      if (is(Collective::kScan)) end_rank = rank + 1;
      if (is(Collective::kExclusiveScan)) end_rank = rank;
      duty.output.push_back({Kind::kFold, received(rank, 0), 0, end_rank, sent(rank, rank).offset});
    } else if (receives_blocks()) {
      for (int peer = 0; peer < ranks_; ++peer) copy_from(peer);
    } else if (has_root(shape_.collective)) {
      copy_from(shape_.root);
    } else if (blocks_[rank].source != algorithms::kNobody) {
      copy_from(blocks_[rank].source);
    } else {
      duty.output.push_back({Kind::kZero, received(rank, 0)});
    }
  }

  void add_in_place_forms(int rank, Duty& duty) const {
    const auto shift_of = [&](int peer) {
      return static_cast<ptrdiff_t>(received(rank, peer).offset - sent(rank, peer).offset);
    };
    if (is_reduction(shape_.collective)) {
      duty.in_place.push_back({shift_of(rank)});
      if (blocks_[rank].overwrites_start || is(Collective::kReduceScatter)) {
        duty.in_place.push_back({0});
      }
    } else if (sends_blocks() && receives_blocks()) {
      for (int peer = 0; peer < ranks_; ++peer) {
        if (shift_of(peer) != 0 || sent(rank, peer).bytes != received(rank, peer).bytes) return;
      }
      duty.in_place.push_back({0});
    } else {
      duty.in_place.push_back({shift_of(rank), is(Collective::kPermute)});
    }
  }

  const algorithms::Problem& shape_;
  const CollectiveInfo& info_;
  int ranks_;
  std::vector<RankBlocks> blocks_;
};

}  // namespace

schedule::Specification specify(const Call& call, algorithms::Order order) {
  const algorithms::Problem& shape = call.shape;
  schedule::Specification specification{
      .duties = {},
      .element_bytes = shape.element_bytes,
      .growth = shape.growth,
      .scale_bytes = shape.has_scales ? algorithms::kScaleBytes : 0,
      .is_canonical = order == algorithms::Order::kCanonical && !shape.may_reorder,
      .synchronises = synchronises(shape.collective),
      .needs_labels = is_uneven(shape.collective) && !is_reduction(shape.collective),
      .max_message_bytes = shape.topology.max_message_bytes,
      .messages_in_flight = transport::kMessagesInFlight};
  const Meaning meaning(call);
  for (int rank = 0; rank < call.ranks(); ++rank) {
    specification.duties.push_back(meaning.duty_of(rank));
  }
  return specification;
}

}  // namespace rf::catalogue_tool
