// Test data that is cheap to write and to check at any size, because it repeats.
#pragma once

#include <rankfold/rankfold.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace rf::bench {

enum class FloatValues : uint8_t {
  kFractions,     // Sums round, so a wrong order of addition shows.
  kWholeNumbers,  // Sums in f32 are exact in any order.
};

// An endless sequence of elements. Positions and counts are in elements.
class Pattern {
 public:
  // Prime, so that data misplaced by whole chunks or blocks does not land on equal values.
  static constexpr size_t kPeriod = 10007;

  // Pseudo-random values that suit op; the same on every rank.
  static Pattern inputs(rf_dtype dtype, rf_op op, FloatValues floats);

  // Where in the sequence of inputs a rank's data starts.
  static constexpr size_t origin(int rank) { return static_cast<size_t>(rank) * 3571 % kPeriod; }

  // What the reference fold gives when each rank contributes this sequence from its origin.
  [[nodiscard]] Pattern folded(rf_op op, int ranks) const;

  // The sequence with every bit flipped, which differs from this one in every element.
  [[nodiscard]] Pattern inverted() const;

  void write(size_t position, size_t count, std::byte* destination) const;
  [[nodiscard]] size_t count_differences(size_t position, size_t count,
                                         const std::byte* actual) const;

 private:
  explicit Pattern(rf_dtype dtype);
  void repeat_first_period();
  [[nodiscard]] const std::byte* at(size_t position) const {
    return two_periods_.data() + position % kPeriod * element_size_;
  }

  rf_dtype dtype_;
  size_t element_size_;
  // A whole period can be read from any position without wrapping.
  std::vector<std::byte> two_periods_;
};

}  // namespace rf::bench
