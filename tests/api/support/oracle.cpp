#include "api/support/oracle.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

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

// Values and indices come from a short range, so that ties are common. Padding is left as it is.
void store_pair(rf_dtype dtype, bool special, Random& random, std::byte* place) {
  constexpr std::array kValueTypes = {RF_F32, RF_F64, RF_I16, RF_I32,
                                      RF_I64, RF_F32, RF_F64, RF_I64};
  const rf_dtype value_type = kValueTypes.at(dtype - RF_F32_I32);
  const auto small = [&](uint64_t range) { return static_cast<double>(random.below(range)) - 2; };
  if (special) {
    store_component(value_type, true, random, place);
  } else {
    reference::store(value_type, small(4), place);
  }
  reference::store(dtype >= RF_F32_I64 ? RF_I64 : RF_I32, small(9),
                   place + (rf_dtype_size(dtype) / 2));
}

size_t tile_bytes(const Block& block) {
  return block.count <= kTileElements ? block.bytes : block.bytes / block.count * kTileElements;
}

// Merging neighbours at doubling distances gives the canonical tree.
Tile fold_with_user_op(std::vector<Tile> tiles, size_t element_size) {
  for (size_t width = 1; width < tiles.size(); width *= 2) {
    for (size_t left = 0; left + width < tiles.size(); left += 2 * width) {
      Tile& right = tiles[left + width];
      mix_elements(&element_size, tiles[left].data(), right.data(), right.size() / element_size);
      tiles[left] = std::move(right);
    }
  }
  return tiles.at(0);
}

}  // namespace

void mix_elements(void* context, const void* left, void* right, size_t count) {
  const size_t size = *static_cast<const size_t*>(context);
  const size_t alignment = std::gcd(size, alignof(double));
  EXPECT_EQ((reinterpret_cast<uintptr_t>(left) | reinterpret_cast<uintptr_t>(right)) % alignment,
            0U)
      << "a user op got misaligned elements of " << size << " bytes";
  const auto* from = static_cast<const uint8_t*>(left);
  auto* to = static_cast<uint8_t*>(right);
  for (size_t start = 0; start < count * size; start += size) {
    for (size_t byte = 0; byte < size; ++byte) {
      to[start + byte] =
          static_cast<uint8_t>((5 * from[start + size - 1 - byte]) + (3 * to[start + byte]) + 1);
    }
  }
}

Tile Oracle::input(int rank, const Block& block) const {
  Tile tile(tile_bytes(block));
  // All ranks put special values in the same few places, so that NaN does not swamp the results.
  Random places = data_.branch(block.index);
  Random values = places.branch(rank);
  const bool has_numbers = call_.reduces() && call_.op != RF_USER;
  if (!has_numbers || block.dtype > RF_BYTE) {
    for (size_t offset = 0; offset < tile.size(); offset += sizeof(uint64_t)) {
      const uint64_t bits = values.next();
      std::memcpy(&tile[offset], &bits, std::min(sizeof bits, tile.size() - offset));
    }
  }
  if (!has_numbers) return tile;
  const rf_dtype component = component_type(block.dtype);
  const size_t component_size = rf_dtype_size(component);
  const auto store = component > RF_BYTE ? store_pair : store_component;
  for (size_t offset = 0; offset < tile.size(); offset += component_size) {
    const bool special = places.below(4) == 0 && values.below(2) == 0;
    store(component, special, values, &tile[offset]);
  }
  return tile;
}

Tile Oracle::output(int rank, const Block& block) const {
  Block sent = block;
  sent.index = call_.splits_send() ? rank : 0;
  if (call_.function == kScan) return fold(sent, rank + 1);
  if (call_.function == kExclusiveScan) return fold(sent, rank);
  if (call_.reduces()) return fold(sent, size_);
  if (call_.splits_recv()) return input(block.index, sent);
  if (call_.function == kSendRecv) return input(call_.source, sent);
  if (call_.function != kPermute) return input(call_.root, sent);
  for (const rf_rank_pair& pair : pairs_of(call_, size_)) {
    if (pair.target == rank) return input(pair.source, sent);
  }
  return Tile(tile_bytes(block));
}

std::array<std::byte, 8> Oracle::scale(int rank) const {
  Random random = scales_.branch(rank);
  std::array<std::byte, 8> value{};
  if (has_op(call_.dtype, RF_PREMUL_SUM)) store_component(call_.dtype, false, random, value.data());
  return value;
}

Tile Oracle::fold(const Block& block, int ranks) const {
  std::vector<Tile> tiles(ranks);
  std::vector<const std::byte*> inputs(ranks);
  std::vector<kernels::Scale> scales;
  for (int rank = 0; rank < ranks; ++rank) {
    tiles[rank] = input(rank, block);
    inputs[rank] = tiles[rank].data();
    if (call_.op == RF_PREMUL_SUM) {
      scales.push_back(kernels::make_scale(call_.dtype, scale(rank).data(), call_.dtype));
    }
  }
  if (call_.op == RF_USER) return fold_with_user_op(std::move(tiles), call_.element_size());
  Tile result(tile_bytes(block));
  reference::fold(call_.dtype, call_.op, inputs, result.data(),
                  std::min(block.count, kTileElements), scales);
  return result;
}

}  // namespace rf::test
