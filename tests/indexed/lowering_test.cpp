// The checks that solve something, against brute force.
#include "ops/lowering.hpp"

#include <gtest/gtest.h>

#include <set>

#include "base/error.hpp"
#include "indexed/support/data.hpp"
#include "indexed/support/reference.hpp"
#include "indexed/support/trial.hpp"
#include "ops/overlap.hpp"

namespace rf::test {
namespace {

ops::Layout random_view(Random& random) {
  std::vector<int64_t> shape(random() % 4);
  std::vector<int64_t> strides(shape.size());
  for (int64_t& size : shape) size = static_cast<int64_t>(random() % 5);
  for (int64_t& stride : strides) stride = static_cast<int64_t>(random() % 25) - 8;
  return make_layout(std::array<rf_dtype, 3>{RF_U8, RF_I16, RF_F32}[random() % 3], shape, strides);
}

std::set<int64_t> bytes_of(const ops::Layout& layout, int64_t address) {
  std::set<int64_t> bytes;
  for_each_position(layout.shape, [&](const ops::Shape& position) {
    for (int byte = 0; byte < layout.width(); ++byte) {
      bytes.insert(address + byte_offset(layout, position) + byte);
    }
  });
  return bytes;
}

TEST(Overlap, IsExactForSmallViews) {
  const std::array<std::byte, 2048> memory{};
  const std::byte* middle = &memory[1024];
  Random random(1);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  for (int trial = 0; trial < 20'000; ++trial) {
    const ops::Layout a = random_view(random);
    const ops::Layout b = random_view(random);
    const int64_t distance = static_cast<int64_t>(random() % 61) - 30;
    const std::set<int64_t> in_a = bytes_of(a, 0);
    const bool shared =
        std::ranges::any_of(bytes_of(b, distance), [&](int64_t at) { return in_a.contains(at); });
    ASSERT_EQ(ops::overlap(a, middle, b, middle + distance), shared) << "trial " << trial;
    ASSERT_EQ(ops::overlaps_itself(a), std::ssize(in_a) != a.count * a.width())
        << "trial " << trial;
  }
}

TEST(Overlap, TellsInterleavedPartsOfAHugeMatrixApart) {
  const ops::Layout half = make_layout(RF_F32, {1 << 24, 64}, {128, 1});
  const ops::Layout evens = make_layout(RF_F32, {1 << 24, 64}, {128, 2});
  const std::array<std::byte, 512> row{};
  EXPECT_FALSE(ops::overlap(half, row.data(), half, &row[256]));
  EXPECT_TRUE(ops::overlap(half, row.data(), half, &row[252]));
  EXPECT_FALSE(ops::overlap(evens, row.data(), evens, &row[4]));
  EXPECT_TRUE(ops::overlap(evens, row.data(), half, &row[4]));

  const ops::Layout half_of_even_rows = make_layout(RF_F32, {1 << 23, 64}, {256, 1});
  EXPECT_FALSE(ops::overlap(half_of_even_rows, &row[256], half, row.data()));
  EXPECT_FALSE(ops::overlap(make_layout(RF_F32, {1 << 23}, {4}), row.data(),
                            make_layout(RF_F32, {1 << 24}, {2}), &row[4]));
}

// Slides the window cell by cell. Gives -1 where the call must be refused.
int64_t count_windows(int64_t input, const rf_pool_window& window) {
  const int64_t span = ((window.size[0] - 1) * window.dilations[0]) + 1;
  const int64_t end = input + window.pad_after[0];
  const int64_t overhang = window.ceil_mode != 0 ? window.strides[0] - 1 : 0;
  if (span - window.pad_before[0] > end + overhang) return -1;
  int64_t count = 0;
  for (int64_t start = -window.pad_before[0]; start + span <= end + overhang; ++count) {
    const int64_t next = start + window.strides[0];
    if (window.ceil_mode != 0 && start >= input && next + span > end + overhang) break;
    bool touches = false;
    for (int64_t at = start; at < start + span; at += window.dilations[0]) {
      touches = touches || (at >= 0 && at < input);
    }
    if (!touches) return -1;
    start = next;
  }
  return count;
}

TEST(PoolShape, AgreesWithASlidingWindow) {
  Random random(2);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  const auto below = [&](int64_t count) { return static_cast<int64_t>(random() % count); };
  for (int trial = 0; trial < 20'000; ++trial) {
    const int64_t input = 1 + below(9);
    ops::Call call;
    call.op = ops::Op::kMaxPool;
    call.tensors[ops::kX] = make_layout(RF_F32, {input});
    call.window = {0,
                   1,
                   RF_PAD_EXPLICIT,
                   {1 + below(4)},
                   {1 + below(4)},
                   {1 + below(6)},
                   {below(7)},
                   {below(7)},
                   trial % 2,
                   0,
                   0,
                   0};
    int64_t found = -1;
    try {
      found = ops::pool_shape(call)[0];
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), RF_ERROR_INVALID_ARGUMENT);
    }
    ASSERT_EQ(found, count_windows(input, call.window)) << describe({call});
  }
}

}  // namespace
}  // namespace rf::test
