// Turns a thread's number into offsets in the tensors of a call.
#pragma once

#include <rankfold/rankfold.h>

#include <cstdint>

#include "device/portable.hpp"

namespace rf::device {

inline constexpr int64_t kLargestShort = INT32_MAX;

// A GPU has no instruction that divides. Short numbers take a product and a shift instead, by the
// method of Granlund and Montgomery.
struct Divisor {
  Divisor() = default;
  explicit Divisor(int64_t divisor) : size(divisor) {
    if (size < 1 || size > kLargestShort) return;
    while ((int64_t{1} << shift) < size) ++shift;
    multiplier = static_cast<uint32_t>((((int64_t{1} << shift) - size) << 32) / size + 1);
  }

  // Each gives the remainder, and leaves the quotient. number is not negative.
  RF_PORTABLE int32_t take(int32_t& number) const {
    const auto given = static_cast<uint32_t>(number);
    const auto high = static_cast<uint32_t>((uint64_t{given} * multiplier) >> 32);
    number = static_cast<int32_t>((high + given) >> shift);
    return static_cast<int32_t>(given -
                                static_cast<uint32_t>(number) * static_cast<uint32_t>(size));
  }
  RF_PORTABLE int64_t take(int64_t& number) const {
    const int64_t given = number;
    if ((given | size) <= kLargestShort) {
      auto low = static_cast<int32_t>(given);
      const int32_t remainder = take(low);
      number = low;
      return remainder;
    }
    number = divide(given, size);
    return given - number * size;
  }

  RF_RARE static int64_t divide(int64_t number, int64_t divisor) { return number / divisor; }

  int64_t size = 1;
  uint32_t multiplier = 1;
  uint32_t shift = 0;
};

// In elements, as in ops::Loop.
template <typename Offset>
struct Offsets {
  Offset table;
  Offset index;
  Offset data;
};

// Nested loops, as one count in row-major order.
struct Walk {
  struct Level {
    Divisor size;
    Offsets<int64_t> strides;
  };

  void add_outer(int64_t size, Offsets<int64_t> strides) {
    levels[depth++] = {Divisor(size), strides};
    count *= size;
  }

  template <typename Offset>
  RF_PORTABLE Offsets<Offset> locate(Offset number) const {
    Offsets<Offset> at{0, 0, 0};
    RF_NO_UNROLL
    for (int level = 0; level < depth; ++level) {
      const Offset step = level + 1 == depth ? number : levels[level].size.take(number);
      at.table += step * static_cast<Offset>(levels[level].strides.table);
      at.index += step * static_cast<Offset>(levels[level].strides.index);
      at.data += step * static_cast<Offset>(levels[level].strides.data);
    }
    return at;
  }

  int64_t count = 1;
  int depth = 0;
  Level levels[RF_MAX_DIMS] = {};  // Innermost first.
};

}  // namespace rf::device
