// Updates of whole rows, where they lie.
#include <algorithm>

#include "kernels/scatter/operations.hpp"
#include "kernels/scatter/routines.hpp"
#include "kernels/scatter/row_ahead.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/scatter/row_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/simd/float_formats-inl.hpp"
#include "kernels/simd/products-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

template <rf_reduction Reduction, typename Lane>
HWY_INLINE Vec<Lane> combine_lanes(Vec<Lane> left, Vec<Lane> right) {
  if constexpr (Reduction == RF_REDUCE_ADD) {
    return hn::Add(left, right);
  } else if constexpr (Reduction == RF_REDUCE_MUL) {
    return multiply<Lane>(left, right);
  } else {
    return Reduction == RF_REDUCE_MIN ? hn::Min(left, right) : hn::Max(left, right);
  }
}

// Floats compare as integers do, unless both are negative.
template <Operation Op, typename Lane>
HWY_INLINE Vec<Lane> float_extremum(Vec<Lane> left, Vec<Lane> right) {
  constexpr FloatLayout kLayout = float_layout(Op.dtype);
  const auto inversion = hn::VecFromMask(Tag<Lane>(), hn::Lt(hn::And(left, right), splat<Lane>(0)));
  const auto winner = hn::Xor(inversion, combine_lanes<Op.reduction, Lane>(
                                             hn::Xor(left, inversion), hn::Xor(right, inversion)));
  return hn::IfThenElse(hn::Or(is_nan<kLayout, Lane>(left), is_nan<kLayout, Lane>(right)),
                        splat<Lane>(kLayout.quiet_nan()), winner);
}

template <Operation Op>
HWY_INLINE Bytes combine(Bytes cells, Bytes values) {
  using Integer = IntegerOf<Op>;
  using Real = RealOf<Op>;
  using Format = NativeFormat<Real, float_layout(Op.dtype)>;
  constexpr bool kFloats =
      Op.type_class() == TypeClass::kFloat || Op.type_class() == TypeClass::kComplex;
  if constexpr (Op.reduction == RF_REDUCE_NONE) {
    return values;
  } else if constexpr (Op.type_class() == TypeClass::kBool) {
    return hn::Min(combine_lanes<Op.reduction, uint8_t>(cells, values), splat<uint8_t>(1));
  } else if constexpr (!kFloats) {
    return as<uint8_t>(
        combine_lanes<Op.reduction, Integer>(as<Integer>(cells), as<Integer>(values)));
  } else if constexpr (!Op.is_arithmetic()) {
    return as<uint8_t>(float_extremum<Op, Integer>(as<Integer>(cells), as<Integer>(values)));
  } else if constexpr (Op.type_class() == TypeClass::kComplex && Op.reduction == RF_REDUCE_MUL) {
    return Format::narrow({multiply_complex<Real>(as<Real>(cells), as<Real>(values))});
  } else {
    return Format::narrow({combine_lanes<Op.reduction, Real>(as<Real>(cells), as<Real>(values))});
  }
}

struct RowPair {
  std::byte* cells;
  const std::byte* values;

  HWY_INLINE void prefetch(size_t offset) const {
    __builtin_prefetch(cells + offset);
    __builtin_prefetch(values + offset);
  }

  template <Operation Op, typename Window>
  HWY_INLINE Bytes combined(Window window) const {
    return combine<Op>(window.load(cells, 0), window.load(values, 0));
  }

  template <Operation Op, typename Window>
  HWY_INLINE void update(Window window) const {
    window.store({combined<Op>(window)}, cells);
  }
};

// Calls visit(row, later) for each row, with one that comes later and should be prefetched.
template <typename Visit>
HWY_INLINE void for_each_row(const Rows rows, const int32_t* positions, const int32_t* picks,
                             int64_t count, Visit visit) {
  const auto pair = [&](int64_t i) {
    return RowPair{rows.table + (positions[i] * rows.table_stride),
                   rows.values + (picks[i] * rows.values_stride)};
  };
  const int64_t ahead = rows_ahead(rows.bytes);
  // Where one row takes most updates, one core does all the work, and waits only for the values.
  const int64_t group = rows_in_group(rows.bytes);
  const bool by_groups = group != 0 && count >= group && picks[count - 1] == count - 1 &&
                         positions[0] == positions[count / 2];
  for (int64_t i = 0; i < count; ++i) {
    RowPair later = pair(std::min(i + ahead, count - 1));
    if (by_groups) later.values = rows.values + (row_of_next_group(i, group) * rows.values_stride);
    visit(pair(i), later);
  }
}

template <Operation Op>
void update_rows(const Rows& rows, const int32_t* positions, const int32_t* picks, int64_t count) {
  const size_t bytes = rows.bytes;
  if constexpr (2 * Op.width() < kVectorSize) {
    if (bytes < kVectorSize) {
      const auto update_all = [&](auto window) HWY_ATTR {
        for_each_row(rows, positions, picks, count, [&](RowPair row, RowPair later) HWY_ATTR {
          later.prefetch(0);
          row.update<Op>(window);
        });
      };
      if constexpr (Op.is_common()) {
        return with_ends_window<Op.width(), Op.width()>(0, bytes, update_all);
      } else {
        return update_all(ShortWindow<Op.width()>{0, bytes});
      }
    }
  }
  const WholeWindow<1> last{bytes - kVectorSize};
  for_each_row(rows, positions, picks, count, [&](RowPair row, RowPair later) HWY_ATTR {
    // The last vector may overlap the one before, so it is read first and written last.
    const Bytes end = row.combined<Op>(last);
    size_t offset = 0;
    for (; offset + kLineBytes <= last.offset; offset += kLineBytes) {
      later.prefetch(offset);
      HWY_UNROLL(4)
      for (size_t part = 0; part < kLineBytes; part += kVectorSize) {
        row.update<Op>(WholeWindow<1>{offset + part});
      }
    }
    later.prefetch(offset);
    later.prefetch(bytes - 1);
    for (; offset < last.offset; offset += kVectorSize) row.update<Op>(WholeWindow<1>{offset});
    last.store({end}, row.cells);
  });
}

void add_all(KernelList& list) {
  for_each_operation([&]<Operation Op>() {
    constexpr KernelTraits kTraits = Op.traits();
    add_kernel(list, kUpdateRows, kTraits, update_rows<Op>);
  });
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void rf::kernels::add_scatter_row_kernels(int64_t target, KernelList& list) {
  RF_FOR_TARGET(target, add_all)(list);
}
#endif
