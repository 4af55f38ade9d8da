// A gather asks each owner for the distinct rows that it needs, which the owner packs. One pass
// then fills the output in order, from those packs and from the own shard. If all shards are in
// shared memory, that pass reads them where they are, and nothing is asked or packed.
#include "sharded/table.hpp"

namespace rf::sharded {

void Table::gather(const Arguments& arguments) {
  // Own rows are packed too if they cannot be read as they lie.
  const auto ask = [&](std::span<Note> notes) {
    find_route({.merges_repeats = true, .has_own_rows = !request_.shard.has_contiguous_rows()},
               notes);
  };
  bool lends = false;
  std::span<int64_t> sources;  // Not in place of the rows, which are needed if borrowing fails.
  std::span heard = conference_.hold([&](std::span<Note> notes) {
    read(arguments, notes);
    if (request_.shard.row_bytes() == 0) return;
    prepare_output();
    const std::optional loan = loans_.are_possible() ? Loans::offer(request_.shard) : std::nullopt;
    lends = loan.has_value();
    if (!lends) return ask(notes);
    sources = index_memory_.take<int64_t>(request_.count());
    for (Note& note : notes) {
      note.lends = 1;
      note.loan = *loan;
    }
  });
  if (request_.shard.row_bytes() == 0) return;

  const auto others = std::ranges::count(heard, 0, &Note::lends);
  if (others == 0 && gather_from_shards(heard, sources)) return;
  if (others != comm_.size()) {
    heard = conference_.hold([&](std::span<Note> notes) { lends ? ask(notes) : announce(notes); });
  }
  gather_from_owners(count_lists(heard));
}

void Table::prepare_output() {
  const int64_t row_bytes = request_.shard.row_bytes();
  const std::optional<View> flat = request_.batch.flattened(request_.indices.layout.ndim());
  has_stand_in_ = !flat || !flat->has_contiguous_rows();
  batch_ = has_stand_in_ ? request_.shard.like(request_.count(),
                                               batch_memory_.take(request_.count(), row_bytes))
                         : *flat;
  if (request_.rule.out_of_range != RF_INDEX_SKIP || request_.count() == 0) return;
  std::byte* const zeros = zero_memory_.take(1, row_bytes);
  std::fill_n(zeros, row_bytes, std::byte{});
  zeros_ = zeros;
}

// Returns false, on all ranks, if one could not map the others' shards.
bool Table::gather_from_shards(std::span<const Note> heard, std::span<int64_t> sources) {
  bool has_all = true;
  for (int rank = 0; rank < comm_.size(); ++rank) {
    const std::optional<Source> shard =
        rank == rank_ ? Source{request_.shard.data, request_.shard.row_stride_bytes()}
                      : loans_.borrow(rank, heard[rank].loan, partition_.rows_of(rank),
                                      request_.shard.row_bytes());
    has_all &= shard.has_value();
    shards_[rank] = shard.value_or(Source{});
  }
  if (has_all) {
    partition_.with_locator([&](auto locate) {
      std::ranges::transform(rows_, sources.begin(), [&](int64_t row) {
        if (row == kernels::kOutside) return Mover::source_of(zeros_);
        const Home home = locate(row);
        const Source& shard = shards_[home.rank];
        return Mover::source_of(shard.first_row + (home.row * shard.stride));
      });
    });
    collect(sources);
  }
  return loans_.give_back(has_all);
}

void Table::gather_from_owners(Load load) {
  const View& shard = request_.shard;
  const int64_t row_bytes = shard.row_bytes();
  const Traffic traffic{shard, asked_, route_.parts(), load.is_heavy, false};
  courier_.prepare(traffic, load.list_length);
  request_.mover.take(shard, View::of_indices(swap_lists()), courier_.outbox());
  courier_.deliver(traffic);

  const std::span sources = rows_;
  const std::span positions = route_.positions();
  if (route_.entries_of(rank_).end != request_.count()) {
    std::ranges::fill(sources, Mover::source_of(zeros_));
  }
  for (int rank = 0; rank < comm_.size(); ++rank) {
    const auto aim = [&](int64_t first, auto rows, int64_t stride) {
      const auto [begin, end] = route_.entries_of(rank);
      for (int64_t entry = begin; entry < end; ++entry) {
        sources[positions[entry]] = first + (rows[entry] * stride);
      }
    };
    if (rank == rank_ && !listing_.has_own_rows) {
      aim(Mover::source_of(shard.data), route_.local_rows(), shard.row_stride_bytes());
      continue;
    }
    const std::byte* const pack = rank == rank_
                                      ? courier_.outbox() + (asked_[rank].begin * row_bytes)
                                      : courier_.rows_from(rank);
    aim(Mover::source_of(pack) - (route_.parts()[rank].begin * row_bytes), route_.places(),
        row_bytes);
  }
  collect(sources);
  courier_.finish();
}

void Table::collect(std::span<const int64_t> sources) const {
  request_.mover.collect(sources, batch_);
  if (!has_stand_in_) return;
  const View& out = request_.batch;
  request_.mover.copy(View::dense(out.layout.dtype, out.layout.shape, batch_.data), out);
}

}  // namespace rf::sharded
