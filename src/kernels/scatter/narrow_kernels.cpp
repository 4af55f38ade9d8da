// Sums and products of narrow floats, which are held as f32 from their first update to their last.
#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/scatter/routines.hpp"
#include "kernels/scatter/row_ahead.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/scatter/narrow_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/simd/float_formats-inl.hpp"
#include "kernels/simd/in_order-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kFloatLanes = kVectorSize / sizeof(float);

template <typename Format>
class TileMover {
 public:
  static void load(const Tile& tile, const std::byte* cells, std::byte* copy) {
    for_each_vector(
        tile, cells, copy, [](auto from, auto to) HWY_ATTR { widen(from, to); },
        [&](const std::byte* row, float* floats, int64_t first, int64_t count) HWY_ATTR {
          Part part;
          part.read_cells(tile, row, first, count);
          for (int64_t i = 0; i < count; i += kFloatLanes)
            widen(&part.cells[i * kWidth], &part.floats[i]);
          for (int64_t i = 0; i < count; ++i) floats[column(tile, first + i)] = part.floats[i];
        });
  }

  static void store(const Tile& tile, const std::byte* copy, std::byte* cells) {
    for_each_vector(
        tile, cells, copy, [](auto to, auto from) HWY_ATTR { round(from, to); },
        [&](std::byte* row, const float* floats, int64_t first, int64_t count) HWY_ATTR {
          Part part;
          part.read_cells(tile, row, first, count);
          for (int64_t i = 0; i < count; ++i) part.floats[i] = floats[column(tile, first + i)];
          for (int64_t i = 0; i < count; i += kFloatLanes)
            round(&part.floats[i], &part.cells[i * kWidth]);
          for (int64_t i = 0; i < count; ++i) {
            std::memcpy(row + (column(tile, first + i) * tile.column_stride),
                        &part.cells[i * kWidth], kWidth);
          }
        });
  }

 private:
  static constexpr int64_t kWidth = Format::kElementSize;
  static constexpr int64_t kPartColumns = 32;
  // What a NaN widens to. Any update makes it the positive quiet NaN.
  static constexpr int32_t kUntouchedNan = -1;
  using Codes = InOrder<Format>::Codes;

  // Columns that do not form whole vectors where they lie.
  struct Part {
    std::array<std::byte, kPartColumns * kWidth> cells{};
    std::array<float, kPartColumns> floats{};

    HWY_INLINE void read_cells(const Tile& tile, const std::byte* row, int64_t first,
                               int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        std::memcpy(&cells[i * kWidth], row + (column(tile, first + i) * tile.column_stride),
                    kWidth);
      }
    }
  };

  static HWY_INLINE int64_t column(const Tile& tile, int64_t i) {
    return tile.picks != nullptr ? tile.picks[i] : i;
  }

  template <typename Cells, typename Copy, typename Whole, typename Rest>
  static HWY_INLINE void for_each_vector(const Tile tile, Cells* cells, Copy* copy, Whole whole,
                                         Rest rest) {
    using Float = std::conditional_t<std::is_const_v<Copy>, const float, float>;
    const bool adjacent =
        tile.picks == nullptr && tile.column_stride == kWidth && tile.columns >= kFloatLanes;
    const int64_t ahead = rows_ahead(tile.columns * kWidth) * tile.row_stride;
    for (int64_t row = 0; row < tile.rows; ++row, cells += tile.row_stride) {
      auto* floats = reinterpret_cast<Float*>(copy + (row * tile.copy_stride));
      for (int64_t i = 0; i < tile.columns; i += adjacent ? kFloatLanes : kPartColumns) {
        if (adjacent) {
          const int64_t first = std::min(i, tile.columns - kFloatLanes);
          __builtin_prefetch(cells + (first * kWidth) + ahead);
          whole(cells + (first * kWidth), floats + first);
        } else {
          rest(cells, floats, i, std::min(kPartColumns, tile.columns - i));
        }
      }
    }
  }

  static HWY_INLINE void widen(const std::byte* cells, float* floats) {
    const auto wide = InOrder<Format>::widen(load_lanes(Codes(), cells));
    hn::StoreU(hn::IfThenElse(hn::IsNaN(wide), as<float>(splat<int32_t>(kUntouchedNan)), wide),
               Tag<float>(), floats);
  }

  static HWY_INLINE void round(const float* floats, std::byte* cells) {
    const auto wide = hn::LoadU(Tag<float>(), floats);
    const auto untouched = hn::Eq(as<int32_t>(wide), splat<int32_t>(kUntouchedNan));
    auto codes = InOrder<Format>::narrow(wide);
    if (HWY_UNLIKELY(!hn::AllFalse(Tag<int32_t>(), untouched))) {
      const auto keep =
          hn::TruncateTo(Codes(), as<uint32_t>(hn::VecFromMask(Tag<int32_t>(), untouched)));
      const auto old = load_lanes(Codes(), cells);
      codes = hn::Or(hn::And(keep, old), hn::AndNot(keep, codes));
    }
    store_lanes(codes, Codes(), cells);
  }
};

template <typename Format, rf_reduction Reduction>
class RowAccumulator {
 public:
  static void run(const Rows& rows, const RowUpdate* updates, int64_t count) {
    if (rows.bytes < int64_t{kVectorSize}) {
      const ShortWindow<kWidth> window{0, static_cast<size_t>(rows.bytes)};
      return accumulate(rows, updates, count, [&](auto visit) HWY_ATTR { visit(window, 0); });
    }
    for (int64_t done = 0; done < rows.bytes;) {
      Rows piece = rows;
      piece.table += done;
      piece.values += done;
      piece.bytes = rows.bytes - done <= kMostBytes ? rows.bytes - done : kMostBytes / 2;
      const size_t last = piece.bytes - kVectorSize;
      accumulate(piece, updates, count, [&](auto visit) HWY_ATTR {
        size_t slot = 0;
        for (; slot * kVectorSize < last; ++slot) visit(WholeWindow<1>{slot * kVectorSize}, slot);
        visit(WholeWindow<1>{last}, slot);
      });
      done += piece.bytes;
    }
  }

 private:
  using Wide = Format::Wide;
  static constexpr size_t kWidth = Format::kElementSize;
  static constexpr int64_t kMostBytes = 4096;

  // windows(visit) calls visit(window, slot) for windows that cover a row, and may overlap.
  template <typename Windows>
  static HWY_INLINE void accumulate(const Rows rows, const RowUpdate* updates, int64_t count,
                                    Windows windows) {
    std::array<Wide, kMostBytes / kVectorSize> sums;
    const int64_t ahead = rows_ahead(rows.bytes);
    for (int64_t i = 0; i < count;) {
      const int32_t position = updates[i].position;
      std::byte* cells = rows.table + (position * rows.table_stride);
      windows([&](auto window, size_t slot) HWY_ATTR {
        const Wide wide = Format::widen(window.load(cells, 0));
        HWY_UNROLL(4)
        for (size_t k = 0; k < wide.size(); ++k) sums[slot][k] = wide[k];
      });
      do {
        const std::byte* values = rows.values + (updates[i].pick * rows.values_stride);
        const RowUpdate later = updates[std::min(i + ahead, count - 1)];
        const std::byte* later_cells = rows.table + (later.position * rows.table_stride);
        const std::byte* later_values = rows.values + (later.pick * rows.values_stride);
        windows([&](auto window, size_t slot) HWY_ATTR {
          __builtin_prefetch(later_cells + window.offset);
          __builtin_prefetch(later_values + window.offset);
          const Wide wide = Format::widen(window.load(values, 0));
          HWY_UNROLL(4)
          for (size_t k = 0; k < wide.size(); ++k) {
            Vec<float>& sum = sums[slot][k];
            sum = Reduction == RF_REDUCE_ADD ? hn::Add(sum, wide[k]) : hn::Mul(sum, wide[k]);
          }
        });
        __builtin_prefetch(later_cells + rows.bytes - 1);
        __builtin_prefetch(later_values + rows.bytes - 1);
        ++i;
      } while (i < count && updates[i].position == position);
      windows([&](auto window, size_t slot)
                  HWY_ATTR { window.store({Format::narrow(sums[slot])}, cells); });
    }
  }
};

template <typename Format>
void add_for(KernelList& list, uint8_t dtype) {
  add_kernel(list, kLoadTile, {.dtype = dtype}, TileMover<Format>::load);
  add_kernel(list, kStoreTile, {.dtype = dtype}, TileMover<Format>::store);
  add_kernel(list, kAccumulateRows, {.dtype = dtype, .reduction = RF_REDUCE_ADD},
             RowAccumulator<Format, RF_REDUCE_ADD>::run);
  add_kernel(list, kAccumulateRows, {.dtype = dtype, .reduction = RF_REDUCE_MUL},
             RowAccumulator<Format, RF_REDUCE_MUL>::run);
}

void add_all(KernelList& list) {
  add_for<Bf16Format>(list, RF_BF16);
  add_for<F16Format>(list, RF_F16);
  add_for<F8Format<kF8E5M2Layout>>(list, RF_F8E5M2);
  add_for<F8Format<kF8E4M3FnLayout>>(list, RF_F8E4M3FN);
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void rf::kernels::add_scatter_narrow_kernels(int64_t target, KernelList& list) {
  RF_FOR_TARGET(target, add_all)(list);
}
#endif
