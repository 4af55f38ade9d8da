// Cells of up to two cache lines, each moved without a loop or a branch. The core then has
// dozens of them in flight by itself, and prefetching them would only slow it.
#include "kernels/gather/gather_kernels.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gather/cell_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/gather/lines-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

// Cells have Size bytes if Exact, and otherwise more than half as many.
template <size_t Size, bool Exact, typename Position>
void gather_cells(const GatherBlock& block) {
  const int64_t bytes = Exact ? Size : block.cell_bytes;
  const int64_t axis_stride = block.axis_stride;
  const int64_t count = block.count;
  const GatherSteps step = block.cell;
  for (int64_t number = 0; number < block.lines; ++number) {
    Line<Position> line(block, number);
    Sweeper sweeper(block, number);
    const auto move_next = [&]() HWY_ATTR {
      const std::byte* from = line.source(axis_stride);
      if constexpr (Exact) {
        move<Size>(line.out, from);
      } else {
        move_ends<Size / 2>(line.out, from, bytes);
      }
      line.advance(step);
    };
    int64_t done = 0;
    for (; done + kCellsPerSweepStep <= count; done += kCellsPerSweepStep) {
      sweeper.step();
      HWY_UNROLL(4)
      for (int64_t i = 0; i < kCellsPerSweepStep; ++i) move_next();
    }
    if (done < count) sweeper.step();
    for (; done < count; ++done) move_next();
  }
}

template <typename Position, size_t Size = 1>
void add_sizes(KernelList& list) {
  constexpr uint8_t kBits = 8 * sizeof(Position);
  if constexpr (Size <= kWidestElement) {
    add_kernel(list, kGatherCells, {.width = Size, .offset_bits = kBits},
               gather_cells<Size, true, Position>);
  }
  if constexpr (Size >= 4) {
    add_kernel(list, kGatherCells, {.offset_bits = kBits, .shape = Size},
               gather_cells<Size, false, Position>);
  }
  if constexpr (Size < kWidestNarrowCell) add_sizes<Position, 2 * Size>(list);
}

void add_all(KernelList& list) {
  add_sizes<int32_t>(list);
  add_sizes<int64_t>(list);
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rf::kernels {

void add_cell_kernels(int64_t target, KernelList& list) { RF_FOR_TARGET(target, add_all)(list); }

}  // namespace rf::kernels
#endif
