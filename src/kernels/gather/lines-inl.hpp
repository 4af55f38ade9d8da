// What the gather kernels share: walking a block's lines, fetching ahead and moving a few bytes.
#if defined(RF_KERNELS_GATHER_LINES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RF_KERNELS_GATHER_LINES_INL
#undef RF_KERNELS_GATHER_LINES_INL
#else
#define RF_KERNELS_GATHER_LINES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "kernels/gather/gather_kernels.hpp"
#include "kernels/simd/windows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {

inline constexpr int64_t kLine = kLineBytes;

template <typename Position>
struct Line {
  HWY_INLINE Line(const GatherBlock& block, int64_t line)
      : table(block.table + (line * block.line.table)),
        positions(static_cast<const Position*>(block.positions) + (line * block.line.position)),
        out(block.out + (line * block.line.out)) {}

  HWY_INLINE const std::byte* source(int64_t axis_stride) const {
    return table + (*positions * axis_stride);
  }

  HWY_INLINE void advance(const GatherSteps& step) {
    table += step.table;
    positions += step.position;
    out += step.out;
  }

  const std::byte* table;
  const Position* positions;
  std::byte* out;
};

class Sweeper {
 public:
  HWY_INLINE Sweeper(const GatherBlock& block, int64_t line) {
    HWY_UNROLL(3)
    for (size_t i = 0; i < sweeps_.size(); ++i) {
      sweeps_[i] = block.sweeps[i];
      sweeps_[i].start += line * sweeps_[i].line_stride;
      idle_ &= sweeps_[i].step_bytes == 0;
    }
  }

  HWY_INLINE void step() {
    if (idle_) return;
    HWY_UNROLL(3)
    for (FetchSweep& sweep : sweeps_) {
      for (int64_t at = 0; at < sweep.step_bytes; at += kLine) {
        __builtin_prefetch(sweep.start + at);
      }
      sweep.start += sweep.step_bytes;
    }
  }

 private:
  decltype(GatherBlock::sweeps) sweeps_;
  bool idle_ = true;
};

// Size is a power of two.
template <size_t Size>
HWY_INLINE void move(std::byte* to, const std::byte* from) {
  if constexpr (Size <= 8) {
    std::memcpy(to, from, Size);
  } else {
    const hn::CappedTag<uint8_t, Size> tag;
    HWY_UNROLL(4)
    for (size_t at = 0; at < Size; at += std::min(Size, kVectorSize)) {
      hn::StoreU(hn::LoadU(tag, lanes_at(from, at)), tag, lanes_at(to, at));
    }
  }
}

// From Half to 2 * Half bytes, as two moves that may overlap.
template <size_t Half>
HWY_INLINE void move_ends(std::byte* to, const std::byte* from, int64_t bytes) {
  move<Half>(to, from);
  move<Half>(to + bytes - Half, from + bytes - Half);
}

}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
