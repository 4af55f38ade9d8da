// One-shot: data goes straight to the ranks that need it, which fold all inputs at once. A rank
// copies its own block after sending, which fills the time that the others' blocks take to arrive.
// In place, a chunk leaves before it is replaced.
//
// Needs: nothing. It serves every call, in the canonical order.
// Cost: 1 hop, n - 1 messages each way, and at most (n - 1) m bytes.
#include "algorithms/algorithms.hpp"
#include "algorithms/cost.hpp"
#include "algorithms/steps.hpp"
#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

void send_blocks(Builder& builder, const Problem& problem, const Blocks& blocks) {
  for (const int peer : builder.others_forward()) {
    const Block block = block_of(blocks.sent, problem, peer);
    builder.send(input(block.offset), builder.only(peer), block.bytes, block.label);
  }
}

void receive_blocks(Builder& builder, const Problem& problem, const Blocks& blocks) {
  for (const int peer : builder.others_backward()) {
    const Block block = block_of(blocks.received, problem, peer);
    builder.receive(peer, output(block.offset), block.bytes, block.label);
  }
}

void keep_block(Builder& builder, Block sent, Block received) {
  builder.copy(input(sent.offset), output(received.offset), sent.bytes);
}

void all_reduce(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  exchange_scales(builder, problem);
  builder.send(input(), builder.everyone_else(), problem.bytes);
  builder.next_stage();
  builder.fold(input(), output(), {}, problem.bytes);
}

void reduce(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  exchange_scales(builder, problem);
  if (builder.rank() == problem.root) {
    builder.fold(input(), output(), {}, problem.bytes);
  } else {
    builder.send(input(), builder.only(problem.root), problem.bytes);
  }
}

void reduce_scatter(Builder& builder, const Problem& problem, const Blocks& blocks) {
  exchange_scales(builder, problem);
  send_blocks(builder, problem, blocks);
  builder.next_stage();
  const Block own = block_of(blocks.sent, problem, builder.rank());
  if (blocks.overwrites_start && own.offset != 0 && own.offset < own.bytes) {
    // A fold cannot write over a part of its own input.
    const Place result = builder.scratch();
    builder.fold(input(own.offset), result, {}, own.bytes);
    builder.copy(result, output(), own.bytes);
  } else {
    builder.fold(input(own.offset), output(), {}, own.bytes);
  }
}

void scan(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const int rank = builder.rank();
  const bool inclusive = problem.collective == Collective::kScan;
  exchange_scales(builder, problem);
  builder.send(input(), builder.between(rank, builder.size()), problem.bytes);
  builder.next_stage();
  if (!inclusive && rank == 0) return;
  builder.add({.action = Action::kFold,
               .from = builder.between(0, rank),
               .source_index = static_cast<uint32_t>(rank)},
              {.bytes = problem.bytes, .source = inclusive ? input() : Place(), .sink = output()});
}

void all_gather(Builder& builder, const Problem& problem, const Blocks& blocks) {
  const Block own = block_of(blocks.sent, problem, 0);
  builder.send(input(), builder.everyone_else(), own.bytes, own.label);
  keep_block(builder, own, block_of(blocks.received, problem, builder.rank()));
  builder.next_stage();
  receive_blocks(builder, problem, blocks);
}

void all_to_all(Builder& builder, const Problem& problem, const Blocks& blocks) {
  send_blocks(builder, problem, blocks);
  keep_block(builder, block_of(blocks.sent, problem, builder.rank()),
             block_of(blocks.received, problem, builder.rank()));
  builder.next_stage();
  receive_blocks(builder, problem, blocks);
}

void broadcast(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  if (builder.rank() == problem.root) {
    builder.send(input(), builder.everyone_else(), problem.bytes);
    builder.copy(input(), output(), problem.bytes);
  } else {
    builder.receive(problem.root, output(), problem.bytes);
  }
}

void gather(Builder& builder, const Problem& problem, const Blocks& blocks) {
  const Block own = block_of(blocks.sent, problem, 0);
  if (builder.rank() == problem.root) {
    keep_block(builder, own, block_of(blocks.received, problem, builder.rank()));
    receive_blocks(builder, problem, blocks);
  } else {
    builder.send(input(), builder.only(problem.root), own.bytes, own.label);
  }
}

void scatter(Builder& builder, const Problem& problem, const Blocks& blocks) {
  const Block own = block_of(blocks.received, problem, 0);
  if (builder.rank() == problem.root) {
    send_blocks(builder, problem, blocks);
    keep_block(builder, block_of(blocks.sent, problem, builder.rank()), own);
  } else {
    builder.receive(problem.root, output(), own.bytes, own.label);
  }
}

void permute(Builder& builder, const Problem& problem, const Blocks& blocks) {
  if (blocks.target != kNobody) builder.send(input(), builder.only(blocks.target), problem.bytes);
  builder.next_stage();
  if (blocks.source == kNobody) {
    builder.add({.action = Action::kZero}, {.bytes = problem.bytes, .sink = output()});
  } else if (blocks.source == builder.rank()) {
    builder.copy(input(), output(), problem.bytes);
  } else {
    builder.receive(blocks.source, output(), problem.bytes);
  }
}

Work count_work(const Problem& problem) {
  const double ranks = problem.topology.ranks;
  const double others = ranks - 1;
  const double one = problem.bytes;
  const double all = others * one;
  Work work{.flow = Flow::kStaged,
            .traffic = Traffic::kSwapped,
            .hops = problem.has_scales ? 2 : 1,
            .part_bytes = problem.bytes,
            .chunk_bytes = choose_chunk_bytes(problem),
            .busiest = {.messages = 2 * others, .sent = all, .received = all, .local = one}};
  if (has_root(problem.collective)) {
    work.flow = Flow::kRelayed;
    work.traffic = Traffic::kOneWay;
    work.busiest = {.messages = others, .received = all, .local = one};
    work.mean = {.messages = 2 * others / ranks,
                 .sent = all / ranks,
                 .received = all / ranks,
                 .local = one / ranks};
  }
  switch (problem.collective) {
    case Collective::kAllReduce:
    case Collective::kAllGather:
      work.traffic = one_way_beyond_two(problem);
      work.busiest.sent = work.mean.sent = one;
      work.reach.copies = others;
      break;
    case Collective::kScan:
    case Collective::kExclusiveScan:
      work.traffic = Traffic::kOneWay;
      work.busiest = {.messages = others, .received = all, .local = one};
      work.mean = {.messages = others, .sent = one, .received = all / 2, .local = one};
      break;
    case Collective::kBroadcast:
      work.busiest = {.messages = others, .sent = one, .local = one};
      work.mean.sent = one / ranks;
      work.reach.copies = others;
      break;
    case Collective::kScatter:
      std::swap(work.busiest.sent, work.busiest.received);
      break;
    default:
      break;
  }
  return work;
}

Offer offer(const Problem& problem) { return price(problem, count_work(problem)); }

constexpr Entry entry(Collective collective, decltype(Entry::build) build) {
  return {collective, "one_shot", Order::kCanonical, offer, build};
}

using enum Collective;
constexpr std::array kEntries = {
    entry(kAllReduce, all_reduce),
    entry(kBarrier, all_reduce),
    entry(kReduce, reduce),
    entry(kReduceScatter, reduce_scatter),
    entry(kReduceScatterV, reduce_scatter),
    entry(kScan, scan),
    entry(kExclusiveScan, scan),
    entry(kAllGather, all_gather),
    entry(kAllGatherV, all_gather),
    entry(kAllToAll, all_to_all),
    entry(kAllToAllV, all_to_all),
    entry(kAllToAllW, all_to_all),
    entry(kBroadcast, broadcast),
    entry(kGather, gather),
    entry(kGatherV, gather),
    entry(kScatter, scatter),
    entry(kScatterV, scatter),
    entry(kPermute, permute),
};

}  // namespace

std::span<const Entry> one_shot() { return kEntries; }

}  // namespace rf::algorithms
