// Updates of single cells. Two lanes of a vector may name the same cell, so these are scalar.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "kernels/scatter/operations.hpp"
#include "kernels/scatter/routines.hpp"

namespace rf::kernels {
namespace {

template <typename T>
T load(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <typename T>
void store(std::byte* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

// A branch keeps the test out of the chain of updates to one cell.
template <typename Real>
void store_real(std::byte* address, Real value) {
  store(address, value);
  if (value != value) [[unlikely]] {
    store(address, std::numeric_limits<Real>::quiet_NaN());
  }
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
[[gnu::always_inline]] inline void update(std::byte* cell, const std::byte* value) {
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

// Calls one(i) for each i below count, and before(i) ahead of each whole group.
template <int Group, typename Before, typename One>
[[gnu::always_inline]] inline void in_groups(int64_t count, Before before, One one) {
  int64_t i = 0;
  for (; i + Group <= count; i += Group) {
    before(i);
#pragma GCC unroll 8
    for (int member = 0; member < Group; ++member) one(i + member);
  }
#pragma GCC unroll 1
  for (; i < count; ++i) one(i);
}

[[gnu::always_inline]] inline void prefetch(const CellBlock& block, int64_t outer, int64_t inner) {
#pragma GCC unroll 3
  for (const Stream& stream : block.ahead) {
    __builtin_prefetch(stream.start + (outer * stream.outer) + (inner * stream.inner));
  }
}

template <Operation Op>
void update_picked(const CellBlock block) {
  const auto* positions = static_cast<const int32_t*>(block.positions);
  in_groups<4>(
      block.inner.count, [&](int64_t i) { prefetch(block, 0, block.picks[i]); },
      [&](int64_t i) {
        update<Op>(block.table + (positions[i] * block.axis_stride),
                   block.values + (block.picks[i] * block.inner.values));
      });
}

template <Operation Op, typename Position, int Group>
void update_all(const CellBlock block) {
  const auto* positions = static_cast<const Position*>(block.positions);
  for (int64_t outer = 0; outer < block.outer.count; ++outer, positions += block.inner.count) {
    std::byte* line = block.table + (outer * block.outer.table);
    const std::byte* value = block.values + (outer * block.outer.values);
    in_groups<Group>(
        block.inner.count, [&](int64_t i) { prefetch(block, outer, i); },
        [&](int64_t i) {
          if (positions[i] >= 0) [[likely]] {
            update<Op>(line + (positions[i] * block.axis_stride), value);
          }
          line += block.inner.table;
          value += block.inner.values;
        });
  }
}

template <Operation Op>
void update_short(const CellBlock& block) {
  block.picks != nullptr ? update_picked<Op>(block) : update_all<Op, int32_t, 8>(block);
}

template <Operation Op>
void update_long(const CellBlock& block) {
  update_all<Op, int64_t, 1>(block);
}

}  // namespace

void add_scatter_cell_kernels(KernelList& list) {
  for_each_operation([&]<Operation Op>() {
    constexpr KernelTraits kShort = Op.traits(32);
    constexpr KernelTraits kLong = Op.traits(64);
    add_kernel(list, kUpdateCells, kShort, update_short<Op>);
    add_kernel(list, kUpdateCells, kLong, update_long<Op>);
  });
}

}  // namespace rf::kernels
