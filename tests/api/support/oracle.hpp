// What each rank puts into a call, and what it must get out. Any rank can work out both from a
// seed.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "api/support/call.hpp"
#include "api/support/layout.hpp"

namespace rf::test {

// A block repeats one tile of at most kTileElements, so the slow reference folds only that much.
// The length is prime: a misplaced piece does not line up with it.
inline constexpr size_t kTileElements = 251;
using Tile = std::vector<std::byte>;

// The op of every RF_USER call. It neither commutes nor associates, and it mixes an element's
// bytes, so it shows the order of operands, the tree and the bounds of elements. The context points
// to the size of an element.
void mix_elements(void* context, const void* left, void* right, size_t count);

class Oracle {
 public:
  Oracle(const Call& call, int size, uint64_t seed)
      : call_(call), size_(size), data_(seed), scales_(~seed) {}

  [[nodiscard]] Tile input(int rank, const Block& block) const;
  [[nodiscard]] Tile output(int rank, const Block& block) const;
  // A rank's factor for premul_sum, in the call's type.
  [[nodiscard]] std::array<std::byte, 8> scale(int rank) const;

  // Goes on to other data, with the same scales.
  void renew() { data_ = Random(data_.next()); }

 private:
  // Over ranks 0 to ranks - 1.
  [[nodiscard]] Tile fold(const Block& block, int ranks) const;

  Call call_;
  int size_;
  Random data_;
  Random scales_;
};

}  // namespace rf::test
