// Cells of any length. Each line that is copied fetches one that lies further on in the stream of
// rows, so the same amount of memory is on its way whatever the length of a row.
#include "kernels/gather/gather_kernels.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gather/row_kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/gather/lines-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

// Gives the addresses of a block's cells in order, and stays on the last.
template <typename Position>
class Cursor {
 public:
  HWY_INLINE explicit Cursor(const GatherBlock& block) : block_(block), line_(block, 0) {}

  HWY_INLINE const std::byte* take() {
    const std::byte* source = line_.source(block_.axis_stride);
    if (HWY_LIKELY(cell_ + 1 < block_.count)) {
      ++cell_;
      line_.advance(block_.cell);
    } else if (number_ + 1 < block_.lines) {
      cell_ = 0;
      line_ = Line<Position>(block_, ++number_);
    }
    return source;
  }

 private:
  const GatherBlock& block_;
  Line<Position> line_;
  int64_t number_ = 0;
  int64_t cell_ = 0;
};

HWY_INLINE uintptr_t address(const std::byte* byte) { return reinterpret_cast<uintptr_t>(byte); }

HWY_INLINE void fetch(const std::byte* byte) { __builtin_prefetch(byte, 0, 2); }

struct Row {
  std::byte* to;
  const std::byte* from;
  int64_t bytes;
  const std::byte* later;  // The row to fetch.

  // Calls copy(at) for each whole line's worth of bytes from at on, and returns where that ends.
  // A long row first fetches itself, and turns to the later one near its end.
  template <typename Copy>
  HWY_INLINE int64_t for_each_line(int64_t at, Copy copy) const {
    const std::byte* ahead = later;
    if (HWY_UNLIKELY(bytes > kRowLookAhead + kLine)) {
      for (; at < bytes - kRowLookAhead; at += kLine) {
        fetch(from + at + kRowLookAhead);
        copy(at);
      }
      ahead -= at;
    }
    if (at != 0) fetch(later);
    for (; at + kLine <= bytes; at += kLine) {
      fetch(ahead + at);
      copy(at);
    }
    if (at != bytes) fetch(ahead + at);
    if (at != bytes || address(ahead + at) % kLine != 0) fetch(ahead + bytes - 1);
    return at;
  }
};

// Neighbours in one line of a block. sources goes on for ahead more rows.
struct Run {
  const std::byte* const* sources;
  int64_t count;
  int64_t ahead;
  int64_t bytes;
  std::byte* out;
  int64_t out_step;

  template <typename Copy>
  HWY_INLINE void for_each_row(Copy copy) const {
    std::byte* to = out;
    for (const auto* source = sources; source != sources + count; ++source, to += out_step) {
      copy(Row{to, source[0], bytes, source[ahead]});
    }
  }
};

template <bool Fetches>
HWY_INLINE void copy_row(const Row& row) {
  if (HWY_UNLIKELY(row.bytes < kLine)) {
    std::memcpy(row.to, row.from, row.bytes);
    return;
  }
  const auto copy = [&](int64_t line) HWY_ATTR { move<kLine>(row.to + line, row.from + line); };
  // Between the two ends, no store straddles two lines.
  int64_t at = -address(row.to) % kVectorSize;
  if (at != 0) move<kVectorSize>(row.to, row.from);
  if constexpr (Fetches) {
    at = row.for_each_line(at, copy);
  } else {
    for (; at + kLine <= row.bytes; at += kLine) copy(at);
  }
  if (at != row.bytes) copy(row.bytes - kLine);
}

HWY_NOINLINE void copy_run(const Run run) {
  run.for_each_row([](const Row& row) HWY_ATTR { copy_row<true>(row); });
}

template <size_t Size>
HWY_INLINE void stream(const Row& row, int64_t at) {
  const hn::CappedTag<uint8_t, Size> tag;
  HWY_UNROLL(4)
  for (size_t part = 0; part < Size; part += std::min(Size, kVectorSize)) {
    hn::Stream(hn::LoadU(tag, lanes_at(row.from + at, part)), tag, lanes_at(row.to + at, part));
  }
}

// For rows that are whole lines of the output, and no longer than the distance of fetching.
HWY_NOINLINE void stream_lines(const Run run) {
  run.for_each_row([](const Row& row) HWY_ATTR {
    for (int64_t at = 0; at < row.bytes; at += kLine) {
      fetch(row.later + at);
      stream<kLine>(row, at);
    }
    if (address(row.later) % kLine != 0) fetch(row.later + row.bytes);
  });
}

// A streaming store must be aligned, and is slow unless its whole line is streamed. So the output
// is cut into aligned pieces regardless of the rows, and a piece that two rows share is joined in a
// register.
HWY_NOINLINE void stream_run(const Run run) {
  constexpr int64_t kPiece = kShortestStreamedRow;
  // As shuffle indices, a window on this shifts bytes up or down and fills with zeros.
  static constexpr auto kShifts = [] {
    std::array<uint8_t, 3 * kPiece> shifts{};
    for (int64_t i = 0; i < 3 * kPiece; ++i) shifts[i] = i / kPiece == 1 ? i - kPiece : 0x80;
    return shifts;
  }();
  const hn::FixedTag<uint8_t, kPiece> tag;
  const auto shifted = [&](const std::byte* piece, int64_t down) HWY_ATTR {
    return hn::TableLookupBytesOr0(hn::LoadU(tag, lanes_at(piece, 0)),
                                   hn::LoadU(tag, &kShifts[kPiece + down]));
  };
  if (address(run.out) % kPiece != 0) move<kPiece>(run.out, run.sources[0]);
  const std::byte* last_piece = nullptr;
  run.for_each_row([&](const Row& row) HWY_ATTR {
    int64_t at = -address(row.to) % kPiece;
    if (at != 0 && last_piece != nullptr) {
      hn::Stream(hn::Or(shifted(last_piece, at), shifted(row.from, at - kPiece)), tag,
                 lanes_at(row.to, at) - kPiece);
    }
    // Whole vectors where they can be: with fewer stores, the core sees further ahead.
    for (; address(row.to + at) % kVectorSize != 0 && at + kPiece <= row.bytes; at += kPiece) {
      stream<kPiece>(row, at);
    }
    at = row.for_each_line(at, [&](int64_t line) HWY_ATTR { stream<kLine>(row, line); });
    for (; at + kPiece <= row.bytes; at += kPiece) stream<kPiece>(row, at);
    last_piece = row.from + row.bytes - kPiece;
  });
  std::byte* end = run.out + (run.count * run.bytes);
  if (address(end) % kPiece != 0) move<kPiece>(end - kPiece, last_piece);
}

// Addresses are worked out a batch at a time, which leaves the copying loop few enough variables
// to keep them in registers. A spill between streaming stores would have to wait for them.
template <typename Position, bool Streams>
void gather_far_rows(const GatherBlock& block) {
  constexpr int64_t kBatch = 512;
  constexpr int64_t kMostAhead = kRowLookAhead / kLine;
  const int64_t ahead = std::min(block.ahead, kMostAhead);
  std::array<const std::byte*, kBatch + kMostAhead> sources;
  int64_t unlisted = block.count * block.lines;
  int64_t next = 0;
  int64_t listed = 0;  // Those that are only there to be fetched come after these.
  Cursor<Position> cursor(block);
  for (int64_t i = 0; i < ahead; ++i) fetch(sources[i] = cursor.take());
  for (int64_t number = 0; number < block.lines; ++number) {
    for (int64_t done = 0; done < block.count;) {
      if (next == listed) {
        std::shift_left(sources.data(), sources.data() + listed + ahead, listed);
        next = 0;
        listed = std::min(kBatch, unlisted);
        unlisted -= listed;
        for (int64_t i = 0; i < listed; ++i) sources[ahead + i] = cursor.take();
      }
      const int64_t count = std::min(block.count - done, listed - next);
      std::byte* out = block.out + (number * block.line.out) + (done * block.cell.out);
      const Run run{&sources[next], count, ahead, block.cell_bytes, out, block.cell.out};
      if constexpr (!Streams) {
        copy_run(run);
      } else if ((address(out) | run.bytes) % kLine == 0 && run.bytes <= kRowLookAhead) {
        stream_lines(run);
      } else {
        stream_run(run);
      }
      next += count;
      done += count;
    }
  }
  if constexpr (Streams) hwy::FlushStream();
}

template <typename Position>
void gather_rows(const GatherBlock& block) {
  if (block.ahead != 0) return gather_far_rows<Position, false>(block);
  const int64_t bytes = block.cell_bytes;
  const int64_t axis_stride = block.axis_stride;
  const GatherSteps step = block.cell;
  const auto for_each_row = [&](auto copy) HWY_ATTR {
    for (int64_t number = 0; number < block.lines; ++number) {
      Line<Position> line(block, number);
      for (int64_t left = block.count; left > 0; --left) {
        copy(Row{line.out, line.source(axis_stride), bytes, nullptr});
        line.advance(step);
      }
    }
  };
  // Minding its ends is much of the time of a short row, so those of whole aligned steps do not.
  constexpr int64_t kStep = 2 * kLine;
  const bool aligned = (address(block.out) | step.out | block.line.out) % kVectorSize == 0;
  if (!aligned || bytes % kStep != 0 || bytes > 4 * kStep) {
    return for_each_row([](const Row& row) HWY_ATTR { copy_row<false>(row); });
  }
  for_each_row([](const Row& row) HWY_ATTR {
    HWY_UNROLL(4)
    for (int64_t at = 0; at < 4 * kStep; at += kStep) {
      if (at < row.bytes) move<kStep>(row.to + at, row.from + at);
    }
  });
}

template <typename Position>
void add_for(KernelList& list) {
  const KernelTraits traits{.offset_bits = 8 * sizeof(Position)};
  add_kernel(list, kGatherRows, traits, gather_rows<Position>);
  add_kernel(list, kStreamRows, traits, gather_far_rows<Position, true>);
}

void add_all(KernelList& list) {
  add_for<int32_t>(list);
  add_for<int64_t>(list);
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rf::kernels {

void add_row_kernels(int64_t target, KernelList& list) { RF_FOR_TARGET(target, add_all)(list); }

}  // namespace rf::kernels
#endif
