// The pooling shapes that random calls seldom or never reach.
#include <gtest/gtest.h>

#include <vector>

#include "indexed/support/trial.hpp"
#include "ops/lowering.hpp"
#include "ops/pool/geometry.hpp"
#include "ops/pool/tiling.hpp"

namespace rf::test {
namespace {

using Sizes = std::vector<int64_t>;

// The window is the same on every axis. One of size 0 is global.
struct Pooling {
  Sizes x;
  int64_t window = 0;
  int64_t step = 1;
  int64_t pad = 0;
  int64_t dilation = 1;
  bool channels_last = false;
};

ops::Call call_of(const Pooling& pooling, rf_dtype dtype, bool argmax) {
  ops::Call call;
  call.op = ops::Op::kMaxPool;
  call.tensors[ops::kX] = make_layout(dtype, pooling.x);
  rf_pool_window& window = call.window;
  window.ndim = static_cast<int32_t>(pooling.x.size()) - 2;
  window.channels_last = pooling.channels_last ? 1 : 0;
  window.is_global = pooling.window == 0 ? 1 : 0;
  for (int dim = 0; dim < window.ndim && window.is_global == 0; ++dim) {
    window.size[dim] = pooling.window;
    window.strides[dim] = pooling.step;
    window.dilations[dim] = pooling.dilation;
    window.pad_before[dim] = window.pad_after[dim] = pooling.pad;
  }
  const ops::Shape shape = ops::pool_shape(call);
  const Sizes out(shape.begin(), shape.end());
  call.tensors[ops::kOut] = make_layout(dtype, out);
  if (argmax) call.tensors[ops::kArgmax] = make_layout(RF_I64, out);
  return call;
}

// Its outputs never stay in the cache, and any work pays for threads.
ops::Machine small_machine() {
  ops::Machine machine;
  machine.caches = {kKiB, 2 * kKiB, 4 * kKiB};
  machine.bytes_per_thread = 64;
  return machine;
}

void expect_right(const std::vector<Pooling>& poolings, const std::vector<rf_dtype>& dtypes,
                  const ops::Machine& machine) {
  uint64_t seed = 0;
  for (const Pooling& pooling : poolings) {
    for (const rf_dtype dtype : dtypes) {
      for (const bool argmax : {false, true}) {
        ASSERT_EQ(find_failure({call_of(pooling, dtype, argmax), machine, ++seed}), "");
      }
    }
  }
}

TEST(Pool, UnrolledWindowsAreRightForEveryType) {
  std::vector<rf_dtype> ordered;
  for (const DtypeInfo& type : kDtypes) {
    if (has_op(type.type_class, RF_MAX)) ordered.push_back(type.dtype);
  }
  expect_right({{{1, 5, 5, 128}, 2, 2},
                {{1, 3, 5, 128}, 3, 2, 1},
                {{1, 2, 4, 71}, 3, 2},
                {{1, 2, 4, 71}, 3, 2, 1},
                {{1, 2, 4, 64}, 3, 1, 1},
                {{1, 2, 3, 3, 70}, 3, 2, 1},
                {{1, 3, 256}, 4, 4},
                {{1, 5, 5, 64}, 2, 2, 0, 1, true},
                {{1, 5, 5, 64}, 3, 2, 1, 1, true},
                {{1, 3, 3, 5, 67}, 3, 2, 0, 1, true}},
               ordered, small_machine());
}

TEST(Pool, RowsOfEveryLengthEndExactly) {
  std::vector<Pooling> poolings;
  for (int64_t length = 3; length <= 72; ++length) {
    poolings.push_back({{1, 2, 3, length}, 2, 2});
    poolings.push_back({{1, 2, 3, length}, 2, 2, 1});
    poolings.push_back({{1, 2, 3, length}, 3, 2, 0});
    poolings.push_back({{1, 2, 3, length}, 3, 2, 1});
    poolings.push_back({{1, 3, length, 3}, 3, 2, 1, 1, true});
  }
  expect_right(poolings, {RF_F32, RF_BF16}, {});
}

TEST(Pool, ManyPlanesAreTransposedInEveryWidth) {
  expect_right(
      {{{1, 131, 7, 7}, 5, 1, 2}, {{1, 16, 20, 20}, 13, 1, 6}, {{2, 67, 6, 9}, 3, 2, 1, 2}},
      {RF_F8E4M3FN, RF_F16, RF_F32, RF_U64}, {});
}

TEST(Pool, WindowsLargerThanAnyTileGoInPieces) {
  expect_right({{{1, 1, 400'000}, 399'990, 4}, {{1, 1, 460, 460}, 458, 2}}, {RF_F32}, {});
  expect_right({{{1, 2, 9}, 3000, 700, 2995}, {{1, 3000, 2}, 3, 1, 1100, 1100, true}},
               {RF_I16, RF_F64}, small_machine());
}

bool is_chained(const Pooling& pooling, ops::pool::LineOf line, const ops::Machine& machine) {
  const ops::PoolProblem problem =
      ops::pool::simplified(ops::lower_pool(call_of(pooling, RF_F32, false)));
  return ops::pool::choose_tiling(problem, line, problem.width, 1, machine.caches)
      .chains.has_value();
}

TEST(Pool, LongWindowsAreRightInChains) {
  const std::vector<Pooling> planes = {{{1, 1, 8001}, 6501},
                                       {{1, 1, 2500}, 6000, 7, 5999},
                                       {{1, 1, 5000}, 1100, 2, 900, 3},
                                       {{1, 1, 70, 90}, 41, 1, 20},
                                       {{1, 1, 90, 100}, 31, 3, 40, 2}};
  const std::vector<Pooling> pixels = {{{1, 700, 17}, 301, 1, 300, 1, true},
                                       {{1, 900, 3}, 200, 1, 150, 3, true},
                                       {{1, 14, 14, 14, 3}, 9, 1, 2, 1, true}};
  for (const Pooling& pooling : planes) {
    EXPECT_TRUE(is_chained(pooling, ops::pool::LineOf::kColumns, small_machine()))
        << pooling.window;
  }
  for (const Pooling& pooling : pixels) {
    EXPECT_TRUE(is_chained(pooling, ops::pool::LineOf::kChannels, small_machine()))
        << pooling.window;
  }
  expect_right(planes, {RF_F32}, small_machine());
  expect_right(pixels, {RF_U8, RF_F64}, small_machine());
  // Narrow keys in wide cells must survive being stored while they hold only padding.
  ops::Machine wide_positions = small_machine();
  wide_positions.largest_short_offset = 0;
  expect_right({planes[1]}, {RF_I8, RF_BF16}, wide_positions);
}

TEST(Pool, ThreadsShareOneGlobalWindow) {
  expect_right(
      {{{1, 1, 150, 150}}, {{1, 131, 157, 3}, 0, 1, 0, 1, true}, {{2, 5, 1100}, 0, 1, 0, 1, true}},
      {RF_U8, RF_BF16, RF_F32}, small_machine());
}

TEST(Pool, ScratchIsBoundedWhateverTheSize) {
  constexpr int64_t kSide = 1 << 20;
  ops::Machine machine;
  machine.threads = 32;
  for (const int64_t window : {int64_t{0}, int64_t{3}, int64_t{1001}, kSide}) {
    for (const bool channels_last : {false, true}) {
      for (const bool argmax : {false, true}) {
        const Sizes x = channels_last ? Sizes{1, kSide, kSide, 3} : Sizes{1, 3, kSide, kSide};
        const IndexedTrial trial{
            call_of({x, window, 1, window / 2, 1, channels_last}, RF_F32, argmax)};
        const ops::Needs needs = ops::Plan(trial.call, machine).needs();
        EXPECT_LE(needs.scratch_bytes(), needs.threads * ops::kFixedScratchBytes)
            << describe(trial);
      }
    }
  }
}

}  // namespace
}  // namespace rf::test
