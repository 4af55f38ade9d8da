#include "api/support/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/fold.hpp"
#include "kernels/reference_fold.hpp"

namespace rf::test {
namespace {

namespace reference = kernels::reference;

rf_dtype component_type(rf_dtype dtype) {
  if (dtype == RF_COMPLEX64) return RF_F32;
  return dtype == RF_COMPLEX128 ? RF_F64 : dtype;
}

// Values of both signs and nearby magnitudes, whose sum depends on the order of addition.
double ordinary_float(uint64_t bits) {
  const double fraction = std::ldexp(static_cast<double>(bits >> 11U), -53);
  const int exponent = static_cast<int>(bits & 7U) - 4;
  return std::ldexp((bits & 8U) == 0 ? 1 + fraction : -1 - fraction, exponent);
}

void store_component(rf_dtype dtype, bool special, Random& random, std::byte* place) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr std::array kSpecialFloats = {0.0, -0.0, kInfinity, -kInfinity};
  uint64_t bits = random.next();
  if (special) {
    const uint64_t choice = random.below(8);
    if (is_float(dtype) && choice < kSpecialFloats.size()) {
      reference::store(dtype, kSpecialFloats.at(choice), place);
      return;
    }
    // As floats, all ones is a negative NaN with a payload, and a small integer is subnormal.
    const std::array<uint64_t, 8> patterns = {0, 0, 0, 0, ~uint64_t{0}, 1, 3, bits};
    bits = patterns.at(choice);
  } else if (is_float(dtype)) {
    reference::store(dtype, ordinary_float(bits), place);
    return;
  }
  std::memcpy(place, &bits, rf_dtype_size(dtype));
}

}  // namespace

Tile Oracle::input(int rank, size_t block) const {
  const rf_dtype component = component_type(call_.dtype);
  const size_t component_size = rf_dtype_size(component);
  Tile tile(std::min(call_.count, kTileElements) * rf_dtype_size(call_.dtype));
  // All ranks put special values in the same few places, so that NaN does not swamp the results.
  Random places = random_.branch(block);
  Random values = places.branch(rank);
  for (size_t offset = 0; offset < tile.size(); offset += component_size) {
    const bool special = places.below(4) == 0 && values.below(2) == 0;
    store_component(component, special, values, &tile[offset]);
  }
  return tile;
}

Tile Oracle::output(int rank, size_t block) const {
  if (call_.reduces()) return fold(call_.function == kReduceScatter ? rank : 0);
  if (call_.function == kAllGather) return input(static_cast<int>(block), 0);
  if (call_.function == kAllToAll) return input(static_cast<int>(block), rank);
  return input(call_.root, 0);
}

std::array<std::byte, 8> Oracle::scale(int rank) const {
  Random random = random_.branch(~static_cast<uint64_t>(rank));
  std::array<std::byte, 8> value{};
  store_component(call_.dtype, false, random, value.data());
  return value;
}

Tile Oracle::fold(size_t block) const {
  std::vector<Tile> tiles(size_);
  std::vector<const std::byte*> inputs(size_);
  std::vector<kernels::Scale> scales;
  for (int rank = 0; rank < size_; ++rank) {
    tiles[rank] = input(rank, block);
    inputs[rank] = tiles[rank].data();
    if (call_.op == RF_PREMUL_SUM) {
      scales.push_back(kernels::make_scale(call_.dtype, scale(rank).data(), call_.dtype));
    }
  }
  Tile result(tiles.at(0).size());
  reference::fold(call_.dtype, call_.op, inputs, result.data(),
                  std::min(call_.count, kTileElements), scales);
  return result;
}

}  // namespace rf::test
