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

// Walks the cells of a block in order, and stays on the last.
template <typename Position>
class Cursor {
 public:
  HWY_INLINE explicit Cursor(const GatherBlock& block) : block_(block), line_(block, 0) {}

  HWY_INLINE const std::byte* source() const {
    return line_.table + (*line_.positions * block_.axis_stride);
  }

  HWY_INLINE void advance() {
    if (HWY_LIKELY(cell_ + 1 < block_.count)) {
      ++cell_;
      line_.table += block_.cell.table;
      line_.positions += block_.cell.position;
    } else if (number_ + 1 < block_.lines) {
      cell_ = 0;
      line_ = Line<Position>(block_, ++number_);
    }
  }

 private:
  const GatherBlock& block_;
  Line<Position> line_;
  int64_t number_ = 0;
  int64_t cell_ = 0;
};

struct Row {
  std::byte* to;
  const std::byte* from;
  int64_t bytes;
  const std::byte* later;  // The row to fetch.

  // A long row first fetches itself, and turns to the later one near its end.
  HWY_INLINE void fetch_for(int64_t at) const {
    const int64_t turn = std::max<int64_t>(bytes - kRowLookAhead, 0);
    __builtin_prefetch((at < turn ? from + kRowLookAhead : later - turn) + at);
  }
};

// Calls copy(row, is_first, is_last) for the cells of each line.
template <typename Position, typename Copy>
HWY_INLINE void for_each_row(const GatherBlock& shared, Copy copy) {
  const GatherBlock block = shared;  // No store can change this one.
  Cursor<Position> later(block);
  for (int64_t i = 0; i < block.ahead; ++i) later.advance();
  for (int64_t number = 0; number < block.lines; ++number) {
    Line<Position> line(block, number);
    for (int64_t i = 0; i < block.count; ++i) {
      const std::byte* from = line.table + (*line.positions * block.axis_stride);
      copy(Row{line.out, from, block.cell_bytes, later.source()}, i == 0, i + 1 == block.count);
      line.table += block.cell.table;
      line.positions += block.cell.position;
      line.out += block.cell.out;
      later.advance();
    }
  }
}

template <typename Position>
void gather_rows(const GatherBlock& block) {
  for_each_row<Position>(block, [](const Row& row, bool, bool) HWY_ATTR {
    if (row.bytes < kLine) {
      std::memcpy(row.to, row.from, row.bytes);
      return;
    }
    // Between the two ends, no store straddles two lines.
    int64_t at = -reinterpret_cast<uintptr_t>(row.to) % kVectorSize;
    if (at != 0) move<kVectorSize>(row.to, row.from);
    __builtin_prefetch(row.later);
    for (; at + kLine <= row.bytes; at += kLine) {
      row.fetch_for(at + kLine - 1);
      move<kLine>(row.to + at, row.from + at);
    }
    if (at == row.bytes) return;
    row.fetch_for(row.bytes - 1);
    move<kLine>(row.to + row.bytes - kLine, row.from + row.bytes - kLine);
  });
}

// A streaming store must be aligned, and is slow unless its whole line is streamed. So the output
// is cut into aligned pieces regardless of the rows, and a piece that two rows share is joined in a
// register.
template <typename Position>
void stream_rows(const GatherBlock& block) {
  constexpr int64_t kPiece = kShortestStreamedRow;
  // As shuffle indices, a window on this shifts bytes up or down and fills with zeros.
  static constexpr auto kShifts = [] {
    std::array<uint8_t, 3 * kPiece> shifts{};
    for (int64_t i = 0; i < 3 * kPiece; ++i) shifts[i] = i / kPiece == 1 ? i - kPiece : 0x80;
    return shifts;
  }();
  const hn::FixedTag<uint8_t, kPiece> tag;
  const std::byte* last_piece = nullptr;
  for_each_row<Position>(block, [&](const Row& row, bool is_first, bool is_last) HWY_ATTR {
    const auto stream = [&](int64_t at) HWY_ATTR {
      hn::Stream(hn::LoadU(tag, lanes_at(row.from, at)), tag, lanes_at(row.to, at));
    };
    const auto shifted = [&](const std::byte* piece, int64_t down) HWY_ATTR {
      return hn::TableLookupBytesOr0(hn::LoadU(tag, lanes_at(piece, 0)),
                                     hn::LoadU(tag, &kShifts[kPiece + down]));
    };
    int64_t at = -reinterpret_cast<uintptr_t>(row.to) % kPiece;
    if (at != 0 && is_first) {
      move<kPiece>(row.to, row.from);
    } else if (at != 0) {
      hn::Stream(hn::Or(shifted(last_piece, at), shifted(row.from, at - kPiece)), tag,
                 lanes_at(row.to, at) - kPiece);
    }
    __builtin_prefetch(row.later);
    for (; at + kLine <= row.bytes; at += kLine) {
      row.fetch_for(at + kLine - 1);
      HWY_UNROLL(4)
      for (int64_t piece = 0; piece < kLine; piece += kPiece) stream(at + piece);
    }
    if (at != row.bytes) row.fetch_for(row.bytes - 1);
    for (; at + kPiece <= row.bytes; at += kPiece) stream(at);
    last_piece = row.from + row.bytes - kPiece;
    if (is_last && at != row.bytes) move<kPiece>(row.to + row.bytes - kPiece, last_piece);
  });
  hwy::FlushStream();
}

template <typename Position>
void add_for(KernelList& list) {
  const KernelTraits traits{.offset_bits = 8 * sizeof(Position)};
  add_kernel(list, kGatherRows, traits, gather_rows<Position>);
  add_kernel(list, kStreamRows, traits, stream_rows<Position>);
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
