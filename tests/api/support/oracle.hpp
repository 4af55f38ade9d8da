// What each rank puts into a call, and what it must get out. Any rank can work out both from a
// seed.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "api/support/call.hpp"

namespace rf::test {

// A block repeats one tile of at most kTileElements, so the slow reference folds only that much.
// The length is prime: a misplaced piece does not line up with it.
inline constexpr size_t kTileElements = 251;
using Tile = std::vector<std::byte>;

class Oracle {
 public:
  Oracle(const Call& call, int size, uint64_t seed) : call_(call), size_(size), random_(seed) {}

  [[nodiscard]] Tile input(int rank, size_t block) const;
  [[nodiscard]] Tile output(int rank, size_t block) const;
  // A rank's factor for premul_sum, in the call's type.
  [[nodiscard]] std::array<std::byte, 8> scale(int rank) const;

 private:
  [[nodiscard]] Tile fold(size_t block) const;

  Call call_;
  int size_;
  Random random_;
};

}  // namespace rf::test
