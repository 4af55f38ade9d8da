// Updates of single cells. Two lanes of a vector may name the same cell, so these are scalar.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "kernels/scatter/operations.hpp"
#include "kernels/scatter/routines.hpp"

namespace rf::kernels {
namespace {

constexpr int64_t kCellsAhead = 32;
// The updates between two prefetches of a stream.
constexpr int64_t kGroup = 8;

// Unlike memcpy, this keeps floats out of the integer registers.
template <typename T>
struct [[gnu::packed, gnu::may_alias]] Unaligned {
  T value;
};

template <typename T>
T load(const std::byte* address) {
  return reinterpret_cast<const Unaligned<T>*>(address)->value;
}

template <typename T>
void store(std::byte* address, T value) {
  reinterpret_cast<Unaligned<T>*>(address)->value = value;
}

// A branch keeps the test out of the chain of updates to one cell.
template <typename Real>
void store_real(std::byte* address, Real value) {
  if (std::isnan(value)) [[unlikely]] {
    asm volatile("");  // Or the branch would become a select.
    value = std::numeric_limits<Real>::quiet_NaN();
  }
  store(address, value);
}

template <rf_reduction Reduction, typename T>
T combine(T left, T right) {
  if constexpr (Reduction == RF_REDUCE_ADD) return left + right;
  // The factor keeps narrow integers from being promoted to int, which could overflow.
  if constexpr (Reduction == RF_REDUCE_MUL) return 1U * left * right;
  return Reduction == RF_REDUCE_MIN ? std::min(left, right) : std::max(left, right);
}

// Floats compare as integers once the negative ones have their code inverted.
template <Operation Op, typename Bits>
Bits float_extremum(Bits left, Bits right) {
  constexpr FloatLayout kLayout = float_layout(Op.dtype);
  constexpr Bits kCode = std::numeric_limits<Bits>::max();
  if (std::max<Bits>(left & kCode, right & kCode) > Bits{kLayout.largest_number()}) [[unlikely]] {
    return Bits{kLayout.quiet_nan()};
  }
  const Bits inversion = (left & right) >> std::numeric_limits<Bits>::digits;
  return combine<Op.reduction, Bits>(left ^ inversion, right ^ inversion) ^ inversion;
}

template <Operation Op>
void update(std::byte* cell, const std::byte* value) {
  using Integer = IntegerOf<Op>;
  using Real = RealOf<Op>;
  if constexpr (Op.reduction == RF_REDUCE_NONE) {
    std::memcpy(cell, value, Op.width());
  } else if constexpr (Op.type_class() == TypeClass::kComplex) {
    const auto [a, b] = load<std::array<Real, 2>>(cell);
    const auto [c, d] = load<std::array<Real, 2>>(value);
    constexpr bool kAdds = Op.reduction == RF_REDUCE_ADD;
    store_real(cell, kAdds ? a + c : (a * c) - (b * d));
    store_real(cell + sizeof(Real), kAdds ? b + d : (a * d) + (b * c));
  } else if constexpr (Op.type_class() == TypeClass::kBool) {
    store<uint8_t>(cell, combine<Op.reduction>(load<uint8_t>(cell), load<uint8_t>(value)) != 0);
  } else if constexpr (Op.type_class() != TypeClass::kFloat) {
    store(cell, combine<Op.reduction>(load<Integer>(cell), load<Integer>(value)));
  } else if constexpr (Op.is_arithmetic()) {
    store_real(cell, combine<Op.reduction>(load<Real>(cell), load<Real>(value)));
  } else {
    store(cell, float_extremum<Op>(load<Integer>(cell), load<Integer>(value)));
  }
}

// Calls visit with each number below Count, for as long as it returns true.
template <Operation Op, int64_t Count, typename Visit>
bool repeat(const Visit& visit) {
  if constexpr (Op.is_common()) {
    return [&]<int64_t... Numbers>(std::integer_sequence<int64_t, Numbers...>) {
      return (visit(Numbers) && ...);
    }(std::make_integer_sequence<int64_t, Count>());
  } else {
    for (int64_t number = 0; number < Count; ++number) {
      if (!visit(number)) return false;
    }
    return true;
  }
}

void prefetch(const CellBlock& block, int64_t outer, int64_t inner) {
#pragma GCC unroll 3
  for (const Stream& stream : block.ahead) {
    __builtin_prefetch(stream.start + (outer * stream.outer) + (inner * stream.inner));
  }
}

// Such cells are usually far away, so they are prefetched too.
template <Operation Op>
void update_picked(const CellBlock block) {
  // With two owners, these picks span a group.
  constexpr int64_t kPicks = kGroup / 2;
  constexpr int64_t kWidth = Op.width();
  const auto* positions = static_cast<const int32_t*>(block.positions);
  const int64_t count = block.inner.count;
  const auto one = [&](int64_t i, int64_t later, int64_t axis_stride, int64_t value_stride) {
    __builtin_prefetch(block.table + (positions[later] * axis_stride));
    update<Op>(block.table + (positions[i] * axis_stride),
               block.values + (block.picks[i] * value_stride));
  };
  int64_t i = 0;
  if (block.axis_stride == kWidth && block.inner.values == kWidth) {
    for (; i + kCellsAhead + kPicks <= count; i += kPicks) {
      __builtin_prefetch(block.ahead[0].start + (block.picks[i] * block.ahead[0].inner));
      __builtin_prefetch(block.ahead[1].start + (block.picks[i] * block.ahead[1].inner));
      repeat<Op, kPicks>([&](int64_t member) {
        one(i + member, i + member + kCellsAhead, kWidth, kWidth);
        return true;
      });
    }
  }
  for (; i < count; ++i)
    one(i, std::min(i + kCellsAhead, count - 1), block.axis_stride, block.inner.values);
}

// A type that lives in the registers where Op computes.
template <Operation Op>
using Held = std::conditional_t<
    Op.type_class() == TypeClass::kComplex, std::array<RealOf<Op>, 2>,
    std::conditional_t<Op.type_class() == TypeClass::kFloat && Op.is_arithmetic(), RealOf<Op>,
                       IntegerOf<Op>>>;

// A cell stays in registers for as long as its position repeats. The block is of one line.
template <Operation Op>
void update_runs(const CellBlock block) {
  const auto* positions = static_cast<const int32_t*>(block.positions);
  for (int64_t i = 0; i < block.inner.count;) {
    const int32_t position = positions[i];
    std::byte* cell = block.table + (position * block.axis_stride);
    auto held = load<Held<Op>>(cell);
    do {
      update<Op>(reinterpret_cast<std::byte*>(&held), block.values + (i++ * block.inner.values));
    } while (i < block.inner.count && positions[i] == position);
    store(cell, held);
  }
}

enum class Form : uint8_t {
  kNearLines,    // The inner loop stays in one contiguous line.
  kFarLine,      // The same, for a block of one line whose cells are prefetched.
  kAcrossLines,  // The inner loop's lines and values are adjacent.
};

template <Operation Op, Form Shape>
void update_dense(const CellBlock block) {
  constexpr bool kAcross = Shape == Form::kAcrossLines;
  const int64_t axis_stride = kAcross ? block.axis_stride : Op.width();
  const int64_t value_stride = kAcross ? Op.width() : block.inner.values;
  const auto* positions = static_cast<const int32_t*>(block.positions);
  for (int64_t outer = 0; outer < (Shape == Form::kFarLine ? 1 : block.outer.count); ++outer) {
    std::byte* line = block.table + (outer * block.outer.table);
    const std::byte* value = block.values + (outer * block.outer.values);
    const auto next = [&] {
      update<Op>(line + (*positions++ * axis_stride), value);
      line += kAcross ? Op.width() : 0;
      value += value_stride;
    };
    constexpr int64_t kReach = kGroup + (Shape == Form::kFarLine ? kCellsAhead : 0);
    int64_t i = 0;
    for (; i + kReach <= block.inner.count; i += kGroup) {
      prefetch(block, outer, i);
      repeat<Op, kGroup>([&](int64_t /*member*/) {
        if (Shape == Form::kFarLine)
          __builtin_prefetch(line + (positions[kCellsAhead] * axis_stride));
        next();
        return true;
      });
    }
    for (; i < block.inner.count; ++i) next();
  }
}

template <Operation Op>
[[gnu::flatten]] int64_t update_by_indices(const CellBlock& given, int64_t bound) {
  const CellBlock block = given;
  const auto* first = static_cast<const std::byte*>(block.positions);
  const std::byte* index = first;
  const auto taken = [&] { return (index - first) / int64_t{sizeof(uint64_t)}; };
  for (int64_t outer = 0; outer < block.outer.count; ++outer) {
    std::byte* line = block.table + (outer * block.outer.table);
    const std::byte* value = block.values + (outer * block.outer.values);
    const auto next = [&] {
      const auto position = load<uint64_t>(index);
      if (position >= static_cast<uint64_t>(bound)) [[unlikely]] {
        return false;
      }
      update<Op>(line + (position * Op.width()), value);
      index += sizeof position;
      value += block.inner.values;
      return true;
    };
    int64_t i = 0;
    for (; i + kGroup <= block.inner.count; i += kGroup) {
      prefetch(block, outer, i);
      if (!repeat<Op, kGroup>([&](int64_t /*member*/) { return next(); })) return taken();
    }
    for (; i < block.inner.count; ++i) {
      if (!next()) return taken();
    }
  }
  return taken();
}

template <Operation Op, typename Position>
void update_any(const CellBlock block) {
  const auto* positions = static_cast<const Position*>(block.positions);
  const Position* last = positions + (block.outer.count * block.inner.count) - 1;
  // The cell that is prefetched is some whole turns of the outer loop ahead, if those are short.
  const int64_t turns =
      block.inner.count > 4 * kCellsAhead ? 0 : 1 + ((kCellsAhead - 1) / block.inner.count);
  const int64_t steps_ahead = turns == 0 ? kCellsAhead : turns * block.inner.count;
  const int64_t bytes_ahead =
      turns == 0 ? kCellsAhead * block.inner.table : turns * block.outer.table;
  for (int64_t outer = 0; outer < block.outer.count; ++outer) {
    std::byte* line = block.table + (outer * block.outer.table);
    const std::byte* value = block.values + (outer * block.outer.values);
    for (int64_t i = 0; i < block.inner.count; ++i, ++positions) {
      const Position later = *std::min(positions + steps_ahead, last);
      __builtin_prefetch(line + bytes_ahead + (later * block.axis_stride));
      if (*positions >= 0) update<Op>(line + (*positions * block.axis_stride), value);
      line += block.inner.table;
      value += block.inner.values;
    }
  }
}

template <Operation Op>
[[gnu::flatten]] void update_short(const CellBlock& block) {
  constexpr int64_t kWidth = Op.width();
  if (block.picks != nullptr) return update_picked<Op>(block);
  const bool near = block.spread == Spread::kNear || block.spread == Spread::kRuns;
  if (block.spread != Spread::kAny && block.inner.table == 0) {
    const bool one_line = block.outer.count == 1;
    if (one_line && block.spread == Spread::kRuns) return update_runs<Op>(block);
    if (block.axis_stride == kWidth) {
      if (near) return update_dense<Op, Form::kNearLines>(block);
      if (one_line) return update_dense<Op, Form::kFarLine>(block);
    }
  }
  if (near && block.inner.table == kWidth && block.inner.values == kWidth) {
    return update_dense<Op, Form::kAcrossLines>(block);
  }
  return update_any<Op, int32_t>(block);
}

template <Operation Op>
[[gnu::flatten]] void update_long(const CellBlock& block) {
  update_any<Op, int64_t>(block);
}

}  // namespace

void add_scatter_cell_kernels(KernelList& list) {
  for_each_operation([&]<Operation Op>() {
    constexpr KernelTraits kShort = Op.traits(32);
    constexpr KernelTraits kLong = Op.traits(64);
    add_kernel(list, kUpdateCells, kShort, update_short<Op>);
    add_kernel(list, kUpdateCells, kLong, update_long<Op>);
    constexpr KernelTraits kPlain = Op.traits();
    add_kernel(list, kUpdateByIndices, kPlain, update_by_indices<Op>);
  });
}

}  // namespace rf::kernels
