#include "schedule/symbolic_memory.hpp"

namespace rf::schedule {
namespace {

std::vector<Range> unite(std::vector<Range> ranges) {
  std::ranges::sort(ranges, {}, &Range::offset);
  std::vector<Range> united;
  for (const Range range : ranges) {
    if (range.bytes == 0) continue;
    if (united.empty() || range.offset > united.back().end()) {
      united.push_back(range);
    } else {
      united.back().bytes = std::max(united.back().end(), range.end()) - united.back().offset;
    }
  }
  return united;
}

std::vector<Range> output_ranges(const Duty& duty) {
  std::vector<Range> ranges;
  ranges.reserve(duty.output.size());
  for (const Result& result : duty.output) ranges.push_back(result.output);
  return ranges;
}

bool covers(std::span<const Range> united, Range range) {
  const auto next = std::ranges::upper_bound(united, range.offset, {}, &Range::offset);
  return next != united.begin() && range.offset < range.end() &&
         range.end() <= std::prev(next)->end();
}

bool touches(std::span<const Range> united, Range range) {
  const auto next = std::ranges::upper_bound(united, range.offset, {}, &Range::end);
  return next != united.end() && std::max(next->offset, range.offset) < range.end();
}

// Without what falls before the start of the buffer.
Range shifted(Range range, ptrdiff_t shift) {
  const auto move = [&](size_t place) {
    return static_cast<size_t>(std::max<ptrdiff_t>(0, static_cast<ptrdiff_t>(place) + shift));
  };
  return {move(range.offset), move(range.end()) - move(range.offset)};
}

void read_written(const RunMap& buffer, const char* name, Range range, Runs& runs) {
  if (const size_t gap = buffer.first_unwritten(range); gap != range.end()) {
    throw_flaw("it reads byte {} of the {} before that is written", gap, name);
  }
  buffer.visit(range, [&](size_t /*place*/, const Run& run) { append(runs, run); });
}

void write_once(RunMap& buffer, const char* name, Range range, const Runs& runs) {
  if (const size_t taken = buffer.first_written(range); taken != range.end()) {
    throw_flaw("byte {} of the {} is written twice", taken, name);
  }
  size_t place = range.offset;
  for (const Run& run : runs) {
    buffer.write(place, run);
    place += run.bytes;
  }
}

}  // namespace

SymbolicMemory::SymbolicMemory(const Specification& specification, const Schedule& schedule,
                               int rank)
    : specification_(specification),
      schedule_(schedule),
      duty_(specification.duties[rank]),
      rank_(rank),
      readable_(unite(duty_.input)),
      writable_(unite(output_ranges(duty_))) {}

void SymbolicMemory::read(Place place, Chunk chunk, Runs& runs) const {
  runs.clear();
  const Range range{schedule_.locate(place, chunk), chunk.bytes};
  if (place.region == Region::kInput) {
    read_input(range, runs);
  } else if (place.region == Region::kOutput) {
    read_written(output_, "output", range, runs);
  } else if (place.region == Region::kScales) {
    read_written(scales_, "scales", range, runs);
  } else if (place.region == Region::kScratch) {
    read_scratch(place, chunk, runs);
  } else if (range.end() <= specification_.scale_bytes) {
    runs.push_back({Form::kScale, static_cast<Expression>(rank_), range.offset, range.bytes});
  } else {
    throw_flaw("it reads outside its own scale");
  }
}

void SymbolicMemory::read_input(Range range, Runs& runs) const {
  if (!covers(readable_, range)) {
    throw_flaw("it reads {} bytes at {}, outside the input", range.bytes, range.offset);
  }
  for (const InPlace& form : duty_.in_place) {
    output_.visit(shifted(range, form.shift), [&](size_t place, const Run& run) {
      const size_t offset = place - form.shift;
      if (run.form != Form::kInput || std::cmp_not_equal(run.expression, rank_) ||
          run.offset != offset) {
        throw_flaw(
            "in place, it reads byte {} of the input after byte {} of the output replaced it",
            offset, place);
      }
    });
  }
  runs.push_back({Form::kInput, static_cast<Expression>(rank_), range.offset, range.bytes});
}

void SymbolicMemory::read_scratch(Place place, Chunk chunk, Runs& runs) const {
  size_t missing = chunk.bytes;
  const auto found = scratch_.find(schedule_.locate(place, chunk));
  if (found != scratch_.end() && found->second.slot == place.offset &&
      found->second.chunk_offset == chunk.offset) {
    for (const Run& run : found->second.runs) {
      if (missing == 0) break;
      runs.push_back(run.slice(0, std::min(missing, run.bytes)));
      missing -= runs.back().bytes;
    }
  }
  if (missing != 0) {
    throw_flaw("it reads stale scratch: slot {} does not hold the {} bytes at {}", place.offset,
               chunk.bytes, chunk.offset);
  }
}

void SymbolicMemory::write(const Part& part, Chunk chunk, const Runs& runs, bool is_copy,
                           const VectorClock& clock) {
  const Range range{schedule_.locate(part.sink, chunk), chunk.bytes};
  if (part.sink.region == Region::kScratch) {
    write_scratch(part.sink, chunk, runs);
  } else if (part.sink.region == Region::kScales) {
    if (range.end() > specification_.scale_bytes * specification_.duties.size()) {
      throw_flaw("it writes outside the scales");
    }
    write_once(scales_, "scales", range, runs);
  } else {
    if (!covers(writable_, range)) {
      throw_flaw("it writes {} bytes at {}, outside the output", range.bytes, range.offset);
    }
    if (runs[0].form == Form::kPartial) throw_flaw("it writes a partial result to the output");
    check_write_in_place(part, chunk, is_copy, clock);
    write_once(output_, "output", range, runs);
  }
}

void SymbolicMemory::write_scratch(Place place, Chunk chunk, const Runs& runs) {
  const size_t start = schedule_.locate(place, chunk);
  const size_t bytes = chunk.bytes * (runs[0].form == Form::kPartial ? schedule_.growth : 1);
  if (start + bytes > schedule_.scratch_bytes) {
    throw_flaw("it writes {} bytes at {}, outside the {} bytes of scratch", bytes, start,
               schedule_.scratch_bytes);
  }
  auto first = scratch_.lower_bound(start);
  if (first != scratch_.begin()) {
    const auto& [address, before] = *std::prev(first);
    if (address + before.stored_bytes > start) --first;
  }
  const auto next = scratch_.erase(first, scratch_.lower_bound(start + bytes));
  scratch_.emplace_hint(next, start, Cell{place.offset, chunk.offset, bytes, runs});
}

void SymbolicMemory::check_write_in_place(const Part& part, Chunk chunk, bool is_copy,
                                          const VectorClock& clock) const {
  const Range sink{schedule_.locate(part.sink, chunk), chunk.bytes};
  for (const InPlace& form : duty_.in_place) {
    if (part.source.region == Region::kInput) {
      const auto source = static_cast<ptrdiff_t>(schedule_.locate(part.source, chunk));
      const ptrdiff_t distance =
          std::abs(source + form.shift - static_cast<ptrdiff_t>(sink.offset));
      if (distance == 0 && is_copy) continue;
      if (distance != 0 && std::cmp_less(distance, chunk.bytes)) {
        throw_flaw("in place, its source and its sink overlap in part");
      }
    }
    const Range overwritten = shifted(sink, -form.shift);
    if (!form.changes_input && touches(readable_, overwritten)) {
      throw_flaw("in place, it writes over an input that the call leaves unchanged");
    }
    expect_returned(overwritten, clock);
  }
}

void SymbolicMemory::expect_returned(Range input, const VectorClock& clock) const {
  if (input.bytes == 0) return;
  for (auto next = loans_.lower_bound(input.offset - std::min(input.offset, longest_loan_));
       next != loans_.end() && next->first < input.end(); ++next) {
    const auto& [offset, loan] = *next;
    if (offset + loan.bytes <= input.offset) continue;
    if (*loan.read_at == 0 || *loan.read_at > clock[loan.peer]) {
      throw_flaw("in place, it overwrites byte {} of the input, which rank {} may still be reading",
                 std::max(offset, input.offset), loan.peer);
    }
  }
}

void SymbolicMemory::lend(size_t input_offset, const Loan& loan) {
  loans_.emplace(input_offset, loan);
  longest_loan_ = std::max(longest_loan_, loan.bytes);
}

void SymbolicMemory::expect_scales(size_t count) const {
  const size_t unit = specification_.scale_bytes;
  const Range range{0, count * unit};
  if (const size_t gap = scales_.first_unwritten(range); gap != range.end()) {
    throw_flaw("it folds without the scale of rank {}", gap / unit);
  }
  scales_.visit(range, [&](size_t place, const Run& run) {
    if (run.form != Form::kScale || run.expression * unit + run.offset != place) {
      throw_flaw("it folds with something else for the scale of rank {}", place / unit);
    }
  });
}

}  // namespace rf::schedule
