#include "sharded/courier.hpp"

#include <tuple>

namespace rf::sharded {
namespace {

int64_t extent_of(std::span<const Range> parts) {
  return std::ranges::max(parts, {}, &Range::end).end;
}

bool has_neighbours(const comm::Communicator& comm) {
  return comm.established().membership->board().size() > 1;
}

}  // namespace

Courier::Courier(comm::Communicator& comm, Conference& conference, Loans& loans)
    : comm_(comm),
      conference_(conference),
      loans_(loans),
      outbox_memory_(has_neighbours(comm) ? Scratch::Kind::kShared : Scratch::Kind::kPrivate),
      sources_(comm.size()),
      blocks_(4 * sources_.size()) {}

// The inbox takes no memory until it is used, which with loans it may never be.
void Courier::reserve(const Traffic& traffic, int64_t list_length) {
  lists_ = list_memory_.take<int64_t>(list_length);
  outbox_ = outbox_memory_.take(extent_of(traffic.sent), traffic.rows.row_bytes());
  inbox_ = inbox_memory_.take(extent_of(traffic.received), traffic.rows.row_bytes());
}

void Courier::prepare(const Traffic& traffic, int64_t list_length) {
  borrows_ = traffic.is_heavy && !traffic.needs_inbox && loans_.are_possible();
  if (!traffic.is_heavy) {
    reserve(traffic, list_length);
    return;
  }
  const int64_t row_bytes = traffic.rows.row_bytes();
  const std::span heard = conference_.hold([&](std::span<Note> notes) {
    reserve(traffic, list_length);
    for (int peer = 0; borrows_ && peer < comm_.size(); ++peer) {
      const Range part = traffic.sent[peer];
      const View rows = traffic.rows.like(part.size(), outbox_ + (part.begin * row_bytes));
      notes[peer].loan = Loans::offer(rows).value_or(Loan{});
    }
  });
  could_borrow_ = true;
  for (int peer = 0; borrows_ && peer < comm_.size(); ++peer) {
    if (peer == comm_.rank()) continue;
    Loan loan = heard[peer].loan;
    loan.stride = row_bytes;
    const std::optional source =
        loans_.borrow(peer, loan, traffic.received[peer].size(), row_bytes);
    could_borrow_ &= source.has_value();
    sources_[peer] = source.value_or(Source{}).first_row;
  }
}

std::span<const int64_t> Courier::swap_lists(const Route& route, std::span<const Range> received) {
  swap(route.list().data(), route.parts(), lists_.data(), received, sizeof(int64_t), true);
  return lists_;
}

void Courier::deliver(const Traffic& traffic) {
  borrows_ = borrows_ && loans_.agree(could_borrow_);
  if (borrows_) return;
  const int64_t row_bytes = traffic.rows.row_bytes();
  swap(outbox_, traffic.sent, inbox_, traffic.received, row_bytes, false);
  for (int peer = 0; peer < comm_.size(); ++peer) {
    sources_[peer] = inbox_ + (traffic.received[peer].begin * row_bytes);
  }
}

void Courier::finish() {
  if (borrows_) std::ignore = loans_.give_back(true);
}

void Courier::swap(const void* from, std::span<const Range> sent, void* to,
                   std::span<const Range> received, int64_t item_bytes, bool with_own) {
  const auto describe_blocks = [&](std::span<const Range> parts, size_t* counts) {
    size_t* const offsets = counts + parts.size();
    for (size_t rank = 0; rank < parts.size(); ++rank) {
      counts[rank] = parts[rank].size() * item_bytes;
      offsets[rank] = parts[rank].begin * item_bytes;
    }
    if (!with_own) counts[comm_.rank()] = 0;
    return comm::BlockArrays{counts, offsets};
  };
  const comm::Details details{describe_blocks(sent, blocks_.data()),
                              describe_blocks(received, &blocks_[2 * sent.size()])};
  comm_.run(comm::CollectiveCall{.collective = Collective::kAllToAllV,
                                 .send = from,
                                 .recv = to,
                                 .dtype = RF_BYTE,
                                 .details = &details});
}

}  // namespace rf::sharded
