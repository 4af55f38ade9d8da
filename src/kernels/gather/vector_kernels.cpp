// Cells that fit in a lane, and fill the output without gaps.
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

// A cell's offset in its line's table.
struct SteppedOffsets {
  HWY_INLINE explicit SteppedOffsets(const GatherBlock& block)
      : axis_stride(block.axis_stride), table_step(block.cell.table) {}

  HWY_INLINE int64_t operator()(int64_t position, int64_t cell) const {
    return (position * axis_stride) + (cell * table_step);
  }

  int64_t axis_stride;
  int64_t table_step;
};

template <size_t Width, typename Offsets>
HWY_INLINE void move_cell(const Line<int32_t>& line, int64_t cell, Offsets offsets) {
  move<Width>(line.out + (cell * Width), line.table + offsets(line.positions[cell], cell));
}

// Calls move_step(line, first) for whole steps of Step cells, and moves the rest one by one.
template <size_t Width, int64_t Step, typename Offsets, typename MoveStep>
HWY_INLINE void walk_line(const GatherBlock& block, int64_t number, Offsets offsets,
                          MoveStep move_step) {
  const Line<int32_t> line(block, number);
  const int64_t count = block.count;
  Sweeper sweeper(block, number);
  int64_t done = 0;
  for (; done + Step <= count; done += Step) {
    for (int64_t i = 0; i < Step; i += kCellsPerSweepStep) sweeper.step();
    move_step(line, done);
  }
  if (done < count) sweeper.step();
  for (; done < count; ++done) move_cell<Width>(line, done, offsets);
}

template <size_t Width, typename Offsets>
HWY_INLINE void walk_scalars(const GatherBlock& block, Offsets offsets) {
  for (int64_t number = 0; number < block.lines; ++number) {
    walk_line<Width, kCellsPerSweepStep>(block, number, offsets,
                                         [&](const Line<int32_t>& line, int64_t first) HWY_ATTR {
                                           HWY_UNROLL(16)
                                           for (int64_t i = 0; i < kCellsPerSweepStep; ++i)
                                             move_cell<Width>(line, first + i, offsets);
                                         });
  }
}

template <size_t Width>
void gather_scalars(const GatherBlock& block) {
  if (block.axis_stride == Width && block.cell.table == 0) {
    walk_scalars<Width>(block, [](int64_t position, int64_t) { return position * int64_t{Width}; });
  } else {
    walk_scalars<Width>(block, SteppedOffsets(block));
  }
}

template <size_t Width>
void gather_listed(const GatherBlock& block) {
  walk_scalars<Width>(
      block, [stride = block.axis_stride, starts = block.starts](int64_t position, int64_t cell) {
        return (position * stride) + starts[cell];
      });
}

template <typename Lane>
void gather_vectors(const GatherBlock& block) {
  constexpr int64_t kLanes = kVectorSize / sizeof(Lane);
  const Tag<Lane> tag;
  const hn::Rebind<int32_t, Tag<Lane>> offset_tag;
  const int64_t table_step = block.cell.table;
  const auto axis_stride = hn::Set(offset_tag, static_cast<int32_t>(block.axis_stride));
  const auto steps =
      hn::Mul(hn::Iota(offset_tag, 0), hn::Set(offset_tag, static_cast<int32_t>(table_step)));
  for (int64_t number = 0; number < block.lines; ++number) {
    walk_line<sizeof(Lane), kCellsPerSweepStep>(
        block, number, SteppedOffsets(block),
        [&](const Line<int32_t>& line, int64_t first) HWY_ATTR {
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

// Narrow cells are looked up as bytes, in parts of 16.
template <size_t Width>
struct ByteShuffle {
  using Key = uint8_t;
  static constexpr int64_t kPartKeys = 16;

  static HWY_INLINE Bytes load_keys(const int32_t* positions) {
    if constexpr (Width == 1) {
      return load_positions<1>(positions);
    } else {
      return as<Key>(hn::Add(hn::Mul(load_positions<2>(positions), splat<uint16_t>(0x0202)),
                             splat<uint16_t>(0x0100)));
    }
  }
  static HWY_INLINE Bytes look_up(const Key* part, Bytes keys) {
    return hn::TableLookupBytes(hn::LoadDup128(Tag<Key>(), part), keys);
  }
};

struct LaneShuffle {
  using Key = uint32_t;
  static constexpr int64_t kPartKeys = kVectorSize / sizeof(Key);

  static HWY_INLINE Vec<Key> load_keys(const int32_t* positions) {
    return load_positions<sizeof(Key)>(positions);
  }
  static HWY_INLINE Vec<Key> look_up(const Key* part, Vec<Key> keys) {
    return hn::TableLookupLanes(hn::Load(Tag<Key>(), part), hn::IndicesFromVec(Tag<Key>(), keys));
  }
};

// A shuffle reaches one part of the table, so each lane takes the answer of the part that has it.
template <size_t Width, typename Shuffle>
void shuffle_table(const GatherBlock& block) {
  using Key = typename Shuffle::Key;
  constexpr int64_t kPartKeys = Shuffle::kPartKeys;
  constexpr size_t kVectors = 4;
  constexpr int64_t kCells = kVectorSize / Width;
  const int64_t table_keys = block.bound * Width / sizeof(Key);
  alignas(kVectorSize) std::array<Key, kLargestShuffledTable / sizeof(Key)> table{};
  const auto move_step = [&](const Line<int32_t>& line, int64_t first) HWY_ATTR {
    std::array<Vec<Key>, kVectors> parts;
    std::array<Vec<Key>, kVectors> keys;
    std::array<Vec<Key>, kVectors> cells;
    HWY_UNROLL(4)
    for (size_t i = 0; i < kVectors; ++i) {
      const Vec<Key> whole = Shuffle::load_keys(line.positions + first + (i * kCells));
      keys[i] = hn::And(whole, splat<Key>(kPartKeys - 1));
      parts[i] = hn::Xor(whole, keys[i]);
      cells[i] = Shuffle::look_up(table.data(), keys[i]);
    }
    Vec<Key> part = splat<Key>(0);
    for (int64_t at = kPartKeys; at < table_keys; at += kPartKeys) {
      part = hn::Add(part, splat<Key>(kPartKeys));
      HWY_UNROLL(4)
      for (size_t i = 0; i < kVectors; ++i) {
        cells[i] =
            hn::IfThenElse(hn::Eq(parts[i], part), Shuffle::look_up(&table[at], keys[i]), cells[i]);
      }
    }
    HWY_UNROLL(4)
    for (size_t i = 0; i < kVectors; ++i) {
      hn::StoreU(as<uint8_t>(cells[i]), Tag<uint8_t>(),
                 lanes_at(line.out, (first * Width) + (i * kVectorSize)));
    }
  };
  for (int64_t number = 0; number < block.lines; ++number) {
    if (number == 0 || block.line.table != 0) {
      std::memcpy(table.data(), block.table + (number * block.line.table), block.bound * Width);
    }
    walk_line<Width, kVectors * kCells>(block, number, SteppedOffsets(block), move_step);
  }
}

template <size_t Width>
void add_scalars(KernelList& list) {
  add_kernel(list, kGatherScalars, {.width = Width}, gather_scalars<Width>);
  add_kernel(list, kGatherListed, {.width = Width}, gather_listed<Width>);
}

void add_all(KernelList& list) {
  add_scalars<1>(list);
  add_scalars<2>(list);
  add_scalars<4>(list);
  add_scalars<8>(list);
  add_kernel(list, kGatherVectors, {.width = 4}, gather_vectors<int32_t>);
  add_kernel(list, kGatherVectors, {.width = 8}, gather_vectors<int64_t>);
  add_kernel(list, kShuffleTable, {.width = 1}, shuffle_table<1, ByteShuffle<1>>);
  add_kernel(list, kShuffleTable, {.width = 2}, shuffle_table<2, ByteShuffle<2>>);
  add_kernel(list, kShuffleTable, {.width = 4}, shuffle_table<4, LaneShuffle>);
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rf::kernels {

void add_vector_kernels(int64_t target, KernelList& list) { RF_FOR_TARGET(target, add_all)(list); }

}  // namespace rf::kernels
#endif
