// Gathers that random calls are too small to reach, and the variants that common calls must get.
#include <gtest/gtest.h>

#include "indexed/support/trial.hpp"
#include "kernels/gather/gather_kernels.hpp"
#include "ops/lowering.hpp"

namespace rf::test {
namespace {

using ops::Layout;
using ops::Op;

ops::Call make_call(Op op, const Layout& x, const Layout& indices, int axis) {
  ops::Call call;
  call.op = op;
  call.axis = axis;
  call.tensors[ops::kX] = x;
  call.tensors[ops::kIndices] = indices;
  const ops::Shape shape = op == Op::kGather ? ops::gather_shape(call) : indices.shape;
  call.tensors[ops::kOut] = make_layout(x.dtype, {shape.begin(), shape.end()});
  return call;
}

ops::Call gather(const Layout& x, int64_t indices, int axis = 0) {
  return make_call(Op::kGather, x, make_layout(RF_I64, {indices}), axis);
}

// With the usual tiles, but a last level so small that outputs are streamed.
void expect_right(ops::Call call, uint64_t seed) {
  call.out_of_range = seed % 4 == 0 ? RF_INDEX_SKIP : RF_INDEX_WRAP;
  const ops::Machine machine{.caches = {.last_level = kKiB}};
  EXPECT_EQ(find_failure({call, machine, seed}), "");
}

TEST(Gather, RowsOfEveryLengthUpToThreeLines) {
  for (int64_t bytes = 1; bytes <= 192; ++bytes) {
    expect_right(gather(make_layout(RF_U8, {9, bytes}), 20 + (5000 / bytes)), bytes);
  }
}

// The seed decides whether the output starts a cache line.
TEST(Gather, RowsThatAreWholeLines) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    expect_right(gather(make_layout(RF_F32, {9, seed % 2 == 0 ? 16 : 48}), 100), seed);
  }
}

TEST(Gather, RowsAroundTheDistanceOfFetching) {
  for (const int64_t excess : {-1, 64, 65, 200, 9001}) {
    expect_right(gather(make_layout(RF_U8, {3, kernels::kRowLookAhead + excess}), 5), excess);
  }
}

TEST(Gather, LinesOfRowsThatEndWithinABatchOfAddresses) {
  for (const int64_t indices : {200, 511, 513, 1100}) {
    expect_right(gather(make_layout(RF_F64, {3, 7, 3}), indices, 1), indices);
  }
}

TEST(Gather, TablesOfEverySizeThatFitsInRegisters) {
  for (const rf_dtype dtype : {RF_U8, RF_U16, RF_U32}) {
    const auto most =
        static_cast<int64_t>(kernels::kLargestShuffledTable / find_dtype(dtype)->size);
    for (int64_t bound = 1; bound <= most + 1; ++bound) {
      expect_right(gather(make_layout(dtype, {2, bound}), 600 + bound, 1), bound);
    }
  }
}

TEST(Gather, TheTallestStripFitsInScratch) {
  constexpr int64_t kRows = 28'672;
  const ops::Call call = make_call(Op::kGatherElements, make_layout(RF_COMPLEX128, {kRows, 9}),
                                   make_layout(RF_I32, {kRows / 4, 9}), 0);
  EXPECT_STREQ(ops::Plan(call, {.caches = {}}).variant().name, "column_tiles");
  expect_right(call, 4);
}

TEST(Gather, ShortLinesAreJoinedAcrossSeveralLoops) {
  const ops::Call call = make_call(Op::kGatherElements, make_layout(RF_F32, {701, 3, 10, 4}),
                                   make_layout(RF_I64, {701, 2, 5, 3}), 2);
  EXPECT_STREQ(ops::Plan(call, {.caches = {}}).variant().name, "short_lines");
  for (uint64_t seed = 0; seed < 5; ++seed) expect_right(call, seed);
}

TEST(Gather, OneLongRowIsSharedAmongThreads) {
  const ops::Call call = gather(make_layout(RF_F64, {1, 200'003}), 1);
  EXPECT_EQ(ops::Plan(call, {.threads = 8}).needs().threads, 8);
  expect_right(call, 1);
}

TEST(Gather, PermutedViewsGetTheVariantsOfDenseTensors) {
  const auto variant = [](const ops::Call& call) {
    return std::string(ops::Plan(call, {.caches = {}, .threads = 2}).variant().name);
  };
  const Layout transposed = make_layout(RF_F32, {4096, 4096}, {1, 4096});
  ops::Call rows = gather(transposed, 1024, 1);
  rows.tensors[ops::kOut] = make_layout(RF_F32, {4096, 1024}, {1, 4096});
  EXPECT_EQ(variant(rows), "whole_rows");
  ops::Call columns = gather(transposed, 1024, 0);
  EXPECT_EQ(variant(columns), "column_tiles");
  columns.tensors[ops::kOut] = make_layout(RF_F32, {1024, 4096}, {1, 1024});
  EXPECT_EQ(variant(columns), "last_axis");
}

}  // namespace
}  // namespace rf::test
