// Two-shot: the first few ranks each own a slice, fold it from all peers, and pass the result on.
// A short call has one owner, and a long one n.
//
// Needs: nothing. Only inputs and results travel, and the order is the canonical one.
// Cost: 2 hops. With n owners an all_reduce reads 2 m (n - 1) / n bytes, and a reduce half of that,
// except at the root.
#include "algorithms/algorithms.hpp"
#include "algorithms/cost.hpp"
#include "algorithms/steps.hpp"
#include "algorithms/tuning.hpp"

namespace rf::algorithms {
namespace {

void build(Builder& builder, const Problem& problem, const Blocks& /*blocks*/) {
  const size_t slice_bytes = choose_slice_bytes(problem);
  // An empty call still has one owner.
  const auto owners = static_cast<int>(std::max<size_t>(1, divide_up(problem.bytes, slice_bytes)));
  const auto bytes_of = [&](int owner) {
    return std::min(slice_bytes, problem.bytes - owner * slice_bytes);
  };
  const int rank = builder.rank();
  const bool rooted = has_root(problem.collective);
  const bool receives = !rooted || rank == problem.root;

  builder.promise_to_overwrite_after_reads();
  exchange_scales(builder, problem);
  for (const int owner : builder.others_forward()) {
    if (owner >= owners) continue;
    builder.send(input(owner * slice_bytes), builder.only(owner), bytes_of(owner));
  }
  builder.next_stage();
  if (rank < owners) {
    builder.fold(input(rank * slice_bytes), receives ? output(rank * slice_bytes) : Place(),
                 rooted ? builder.only(problem.root) : builder.everyone_else(), bytes_of(rank));
  }
  if (!receives) return;
  builder.next_stage();
  for (const int owner : builder.others_backward()) {
    if (owner < owners) builder.receive(owner, output(owner * slice_bytes), bytes_of(owner));
  }
}

Offer offer(const Problem& problem) {
  const double ranks = problem.topology.ranks;
  const size_t slice_bytes = std::min(problem.bytes, choose_slice_bytes(problem));
  const double slice = slice_bytes;
  const double bytes = problem.bytes;
  const double owners = slice_bytes == 0 ? 1 : divide_up(problem.bytes, slice_bytes);
  const double links = ranks - 1 + owners - 1;  // Of an owner, in one of the two shots.
  const double folded = (ranks - 1) * slice;
  const double share = (ranks - 1) / ranks * bytes;
  const double moved = bytes - slice + folded;
  Work work{.flow = Flow::kStaged,
            .traffic = Traffic::kSwapped,
            .hops = problem.has_scales ? 3 : 2,
            .part_bytes = slice_bytes,
            .chunk_bytes = choose_chunk_bytes(problem),
            .busiest = {.messages = 2 * links, .sent = moved, .received = moved, .local = slice},
            .mean = {.messages = 4 * owners * (ranks - 1) / ranks,
                     .sent = 2 * share,
                     .received = 2 * share,
                     .local = bytes / ranks}};
  if (problem.collective == Collective::kReduce) {
    // Results stream to the root, and find no message to overwrite if its input was lent.
    work.flow = Flow::kRelayed;
    work.traffic = Traffic::kOneWay;
    work.busiest.messages = links + owners - 1;
    work.busiest.sent = bytes - slice;
    work.mean.messages = 2 * owners;
    work.mean.sent = work.mean.received = share + (bytes - slice) / ranks;
  }
  return price(problem, work);
}

constexpr auto kEntries = std::to_array<Entry>({
    {Collective::kAllReduce, "two_shot", Order::kCanonical, offer, build},
    {Collective::kBarrier, "two_shot", Order::kCanonical, offer, build},
    {Collective::kReduce, "two_shot", Order::kCanonical, offer, build},
});

}  // namespace

std::span<const Entry> two_shot() { return kEntries; }

}  // namespace rf::algorithms
