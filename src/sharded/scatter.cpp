// A scatter packs the updates for each owner, which applies the packs in rank order. Where grouping
// cannot change the result, or is allowed to, a rank first combines its updates of each row.
#include "kernels/scatter/operations.hpp"
#include "sharded/table.hpp"

namespace rf::sharded {

void Table::scatter(const Arguments& arguments) {
  bool rounds_once = false;
  const std::span heard = conference_.hold([&](std::span<Note> notes) {
    read(arguments, notes);
    if (request_.shard.row_bytes() == 0) return;
    prepare_input();
    const kernels::Operation operation{request_.terms.dtype, arguments.reduction};
    const bool rounds = operation.is_arithmetic() && order_matters(operation.type_class(), RF_SUM);
    const bool is_relaxed = request_.terms.relaxed != 0;
    // Then one run of the kernel must see all ranks' updates.
    rounds_once = operation.widens();
    // Relaxed own rows are combined like any others, so that the split does not show in the result.
    find_route({.merges_repeats = !rounds || is_relaxed,
                .has_own_rows = is_relaxed || (rounds_once && comm_.size() > 1)},
               notes);
    if (listing_.merges_repeats) choose_leaders();
  });
  const int64_t row_bytes = request_.shard.row_bytes();
  if (row_bytes == 0) return;

  // The own part, if there is one, is packed straight into the inbox.
  const Load load = count_lists(heard);
  const Range own = route_.parts()[rank_];
  std::ranges::copy(route_.parts(), packed_.begin());
  packed_[rank_].end = own.begin;
  const Traffic traffic{request_.shard, packed_, asked_, load.is_heavy, rounds_once};
  courier_.prepare(traffic, load.list_length);
  const std::span lists = swap_lists();
  pack({0, route_.entries_of(rank_).begin}, {0, own.begin}, courier_.outbox());
  pack(route_.entries_of(rank_), own, courier_.inbox() + (asked_[rank_].begin * row_bytes));
  courier_.deliver(traffic);
  apply(lists);
  courier_.finish();
}

void Table::prepare_input() {
  const View& src = request_.batch;
  if (const std::optional<View> flat = src.flattened(request_.indices.layout.ndim())) {
    batch_ = *flat;
    return;
  }
  std::byte* const copy = batch_memory_.take(request_.count(), request_.shard.row_bytes());
  request_.mover.copy(src, View::dense(src.layout.dtype, src.layout.shape, copy));
  batch_ = request_.shard.like(request_.count(), copy);
}

// The last update of a row if that wins, and otherwise the first.
void Table::choose_leaders() {
  leaders_ = leader_memory_.take<int32_t>(std::ssize(route_.list()));
  const std::span places = route_.places();
  const std::span positions = route_.positions();
  const size_t count = places.size();
  const bool last_wins = request_.terms.reduction == RF_REDUCE_NONE;
  for (size_t step = 0; step < count; ++step) {
    const size_t entry = last_wins ? step : count - 1 - step;
    leaders_[places[entry]] = positions[entry];
  }
}

// Makes the rows for a part of the list from the updates of its entries.
void Table::pack(Range entries, Range listed, std::byte* out) {
  if (listed.size() == 0) return;
  const Mover& mover = request_.mover;
  const std::span positions = route_.positions();
  if (!listing_.merges_repeats) {
    mover.take(batch_, View::of_indices(part_of(positions, entries)), out);
    return;
  }
  mover.take(batch_, View::of_indices(part_of(leaders_, listed)), out);
  const rf_reduction reduction = request_.terms.reduction;
  if (reduction == RF_REDUCE_NONE || listed.size() == entries.size()) return;
  const std::span targets = rows_;
  std::ranges::fill(targets, kernels::kOutside);
  for (int64_t entry = entries.begin; entry < entries.end; ++entry) {
    targets[positions[entry]] = route_.places()[entry] - listed.begin;
  }
  for (const int32_t leader : part_of(leaders_, listed)) targets[leader] = kernels::kOutside;
  mover.update(batch_.like(listed.size(), out), View::of_indices(targets), batch_, reduction);
}

void Table::apply(std::span<const int64_t> lists) {
  const View& shard = request_.shard;
  const auto apply_part = [&](Range part, const std::byte* rows) {
    request_.mover.update(shard, View::of_indices(part_of(lists, part)),
                          shard.like(part.size(), rows), request_.terms.reduction);
  };
  const auto apply_inbox = [&](Range part) {
    apply_part(part, courier_.inbox() + (part.begin * shard.row_bytes()));
  };
  const Range own = asked_[rank_];
  if (courier_.has_borrowed()) {
    for (int rank = 0; rank < comm_.size(); ++rank) {
      if (rank != rank_) {
        apply_part(asked_[rank], courier_.rows_from(rank));
      } else if (listing_.has_own_rows) {
        apply_inbox(own);
      } else {
        apply_own_in_place();
      }
    }
  } else if (listing_.has_own_rows) {
    apply_inbox({0, std::ssize(lists)});
  } else {
    apply_inbox({0, own.begin});
    apply_own_in_place();
    apply_inbox({own.end, std::ssize(lists)});
  }
}

// Straight from src, passing over the updates that are for other ranks.
void Table::apply_own_in_place() {
  const auto [begin, end] = route_.entries_of(rank_);
  if (begin == end) return;
  const std::span targets = rows_;
  const std::span positions = route_.positions();
  const std::span local_rows = route_.local_rows();
  std::ranges::fill(targets, kernels::kOutside);
  for (int64_t entry = begin; entry < end; ++entry) targets[positions[entry]] = local_rows[entry];
  request_.mover.update(request_.shard, View::of_indices(targets), batch_,
                        request_.terms.reduction);
}

}  // namespace rf::sharded
