// Cells that fit in a lane, a vector at a time.
#include "kernels/gather/gather_kernels.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gather/vector_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/gather/lines-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

// Calls move_step(line, first) for whole steps of Step cells, and moves the rest one by one.
template <size_t Width, int64_t Step, typename MoveStep>
HWY_INLINE void walk_line(const GatherBlock& block, int64_t number, MoveStep move_step) {
  const Line<int32_t> line(block, number);
  const int64_t count = block.count;
  const int64_t axis_stride = block.axis_stride;
  const int64_t table_step = block.cell.table;
  Sweeper sweeper(block, number);
  int64_t done = 0;
  for (; done + Step <= count; done += Step) {
    for (int64_t i = 0; i < Step; i += kCellsPerSweepStep) sweeper.step();
    move_step(line, done);
  }
  if (done < count) sweeper.step();
  for (; done < count; ++done) {
    move<Width>(line.out + (done * Width),
                line.table + (done * table_step) + (line.positions[done] * axis_stride));
  }
}

// No instruction gathers lanes narrower than 4 bytes.
template <size_t Width>
void gather_narrow_lanes(const GatherBlock& block) {
  const int64_t axis_stride = block.axis_stride;
  const int64_t table_step = block.cell.table;
  const auto walk = [&](auto offset_of) HWY_ATTR {
    for (int64_t number = 0; number < block.lines; ++number) {
      walk_line<Width, kCellsPerSweepStep>(
          block, number, [&](const Line<int32_t>& line, int64_t first) HWY_ATTR {
            HWY_UNROLL(16)
            for (int64_t i = 0; i < kCellsPerSweepStep; ++i) {
              move<Width>(line.out + ((first + i) * Width),
                          line.table + offset_of(line.positions[first + i], first + i));
            }
          });
    }
  };
  if (axis_stride == Width && table_step == 0) {
    walk([](int64_t position, int64_t) { return position * Width; });
  } else {
    walk([=](int64_t position, int64_t i) { return (position * axis_stride) + (i * table_step); });
  }
}

template <typename Lane>
void gather_lanes(const GatherBlock& block) {
  constexpr int64_t kLanes = kVectorSize / sizeof(Lane);
  const Tag<Lane> tag;
  const hn::Rebind<int32_t, Tag<Lane>> offset_tag;
  const int64_t table_step = block.cell.table;
  const auto axis_stride = hn::Set(offset_tag, static_cast<int32_t>(block.axis_stride));
  const auto steps =
      hn::Mul(hn::Iota(offset_tag, 0), hn::Set(offset_tag, static_cast<int32_t>(table_step)));
  for (int64_t number = 0; number < block.lines; ++number) {
    walk_line<sizeof(Lane), kCellsPerSweepStep>(
        block, number, [&](const Line<int32_t>& line, int64_t first) HWY_ATTR {
          HWY_UNROLL(4)
          for (int64_t i = first; i < first + kCellsPerSweepStep; i += kLanes) {
            const auto offsets =
                hn::Add(hn::Mul(hn::LoadU(offset_tag, line.positions + i), axis_stride), steps);
            const auto* table = reinterpret_cast<const Lane*>(line.table + (i * table_step));
            Vec<Lane> cells;
            if constexpr (sizeof(Lane) == 4) {
              cells = hn::GatherOffset(tag, table, offsets);
            } else {
              cells = hn::GatherOffset(tag, table, hn::PromoteTo(tag, offsets));
            }
            hn::StoreU(as<uint8_t>(cells), Tag<uint8_t>(), lanes_at(line.out, i * sizeof(Lane)));
          }
        });
  }
}

// One vector of positions, each in a lane of Width bytes.
template <size_t Width>
HWY_INLINE auto load_positions(const int32_t* positions) {
  using Lane = hwy::UnsignedFromSize<Width>;
  if constexpr (Width == sizeof(int32_t)) {
    return as<Lane>(hn::LoadU(Tag<int32_t>(), positions));
  } else {
    const int32_t* upper = positions + (kVectorSize / Width / 2);
    return hn::ConcatEven(Tag<Lane>(), as<Lane>(load_positions<2 * Width>(upper)),
                          as<Lane>(load_positions<2 * Width>(positions)));
  }
}

// For each byte of one vector of cells, its offset in the table.
template <size_t Width>
HWY_INLINE Bytes load_byte_offsets(const int32_t* positions) {
  using Lane = hwy::UnsignedFromSize<Width>;
  const Vec<Lane> lanes = load_positions<Width>(positions);
  if constexpr (Width == 1) {
    return lanes;
  } else {
    return as<uint8_t>(
        hn::Add(hn::Mul(lanes, splat<Lane>(0x01010101 * Width)), splat<Lane>(0x03020100)));
  }
}

// A byte shuffle looks up 16 bytes, so each byte takes the answer of the part that holds it.
template <size_t Width>
void shuffle_table(const GatherBlock& block) {
  constexpr int64_t kPartBytes = 16;
  constexpr int64_t kStep = 2 * std::max<int64_t>(kVectorSize / Width, kCellsPerSweepStep / 2);
  constexpr size_t kVectors = kStep * Width / kVectorSize;
  const Tag<uint8_t> tag;
  const int64_t table_bytes = block.bound * Width;
  alignas(kPartBytes) std::array<uint8_t, kLargestShuffledTable> table{};
  const auto move_step = [&](const Line<int32_t>& line, int64_t first) HWY_ATTR {
    std::array<Bytes, kVectors> parts;
    std::array<Bytes, kVectors> offsets;
    std::array<Bytes, kVectors> cells;
    HWY_UNROLL(4)
    for (size_t i = 0; i < kVectors; ++i) {
      const Bytes whole =
          load_byte_offsets<Width>(line.positions + first + (i * kVectorSize / Width));
      offsets[i] = hn::And(whole, splat<uint8_t>(kPartBytes - 1));
      parts[i] = hn::Xor(whole, offsets[i]);
      cells[i] = hn::TableLookupBytes(hn::LoadDup128(tag, table.data()), offsets[i]);
    }
    Bytes start = hn::Zero(tag);
    for (int64_t at = kPartBytes; at < table_bytes; at += kPartBytes) {
      const Bytes part = hn::LoadDup128(tag, &table[at]);
      start = hn::Add(start, splat<uint8_t>(kPartBytes));
      HWY_UNROLL(4)
      for (size_t i = 0; i < kVectors; ++i) {
        cells[i] = hn::IfThenElse(hn::Eq(parts[i], start), hn::TableLookupBytes(part, offsets[i]),
                                  cells[i]);
      }
    }
    WholeWindow<kVectors>{first * Width}.store(cells, line.out);
  };
  for (int64_t number = 0; number < block.lines; ++number) {
    if (number == 0 || block.line.table != 0) {
      std::memcpy(table.data(), block.table + (number * block.line.table), table_bytes);
    }
    walk_line<Width, kStep>(block, number, move_step);
  }
}

void add_all(KernelList& list) {
  add_kernel(list, kGatherLanes, {.width = 1}, gather_narrow_lanes<1>);
  add_kernel(list, kGatherLanes, {.width = 2}, gather_narrow_lanes<2>);
  add_kernel(list, kGatherLanes, {.width = 4}, gather_lanes<int32_t>);
  add_kernel(list, kGatherLanes, {.width = 8}, gather_lanes<int64_t>);
  add_kernel(list, kShuffleTable, {.width = 1}, shuffle_table<1>);
  add_kernel(list, kShuffleTable, {.width = 2}, shuffle_table<2>);
  add_kernel(list, kShuffleTable, {.width = 4}, shuffle_table<4>);
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rf::kernels {

void add_vector_kernels(int64_t target, KernelList& list) { RF_FOR_TARGET(target, add_all)(list); }

}  // namespace rf::kernels
#endif
