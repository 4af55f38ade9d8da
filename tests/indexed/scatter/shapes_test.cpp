// Scatters that random calls are too small or too rare to reach, and the variants that common calls
// must get.
#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "base/error.hpp"
#include "indexed/support/trial.hpp"

namespace rf::test {
namespace {

using ops::Layout;
using ops::Op;
using Sizes = std::vector<int64_t>;

ops::Call make_call(Op op, rf_reduction reduction, const Layout& table, const Layout& indices,
                    const Sizes& updates) {
  ops::Call call;
  call.op = op;
  call.reduction = reduction;
  call.tensors[ops::kOut] = table;
  call.tensors[ops::kIndices] = indices;
  call.tensors[ops::kUpdates] = make_layout(table.dtype, updates);
  return call;
}

ops::Call add_rows(rf_dtype dtype, int64_t rows, int64_t columns, int64_t count,
                   rf_dtype index_dtype = RF_I64) {
  return make_call(Op::kScatterRows, RF_REDUCE_ADD, make_layout(dtype, {rows, columns}),
                   make_layout(index_dtype, {count}), {count, columns});
}

ops::Call add_flat(rf_dtype dtype, int64_t cells, int64_t count, rf_dtype index_dtype = RF_I64) {
  return make_call(Op::kScatterFlat, RF_REDUCE_ADD, make_layout(dtype, {cells}),
                   make_layout(index_dtype, {count}), {count});
}

ops::Call add_elements(rf_dtype dtype, const Sizes& x, const Sizes& indices, int axis,
                       const Sizes& index_strides = {}) {
  ops::Call call = make_call(Op::kScatterElements, RF_REDUCE_ADD, make_layout(dtype, x),
                             make_layout(RF_I64, indices, index_strides), indices);
  call.tensors[ops::kX] = call[ops::kOut];
  call.axis = axis;
  return call;
}

// Blocks have their usual size, but small tables count as far away and small calls get threads.
constexpr CacheSizes kSmallCaches{.second_level = 8 * kKiB, .last_level = kMiB};

// Each seed gives other kinds of values and indices.
void expect_right(ops::Call call, uint64_t seeds, CacheSizes caches = kSmallCaches) {
  const ops::Machine machine{.caches = caches, .bytes_per_thread = kKiB};
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    call.out_of_range = seed % 3 == 2 ? RF_INDEX_SKIP : RF_INDEX_ERROR;
    call.negative_indices = seed % 4 == 3;
    EXPECT_EQ(find_failure({call, machine, seed + call[ops::kUpdates].count,
                            call.op == Op::kScatterElements}),
              "");
  }
}

TEST(Scatter, RowsOfEveryLengthUpToThreeLines) {
  for (int64_t columns = 2; columns <= 192; ++columns) {
    expect_right(add_rows(RF_U8, 5, columns, 12), 1);
    expect_right(add_rows(RF_F8E4M3FN, 5, columns, 12), 1);
  }
}

TEST(Scatter, NarrowRowsThatAreAccumulatedInPieces) {
  for (const int64_t columns : {2047, 2048, 2049, 3073, 5000}) {
    expect_right(add_rows(RF_BF16, 3, columns, 5), 1);
  }
}

TEST(Scatter, NarrowRowsWhoseSortTakesSeveralPasses) {
  expect_right(add_rows(RF_F16, 70'000, 2, 3000), 6);
}

TEST(Scatter, LongLinesWithEveryKindOfIndices) {
  for (const rf_dtype dtype : {RF_F32, RF_I16, RF_BF16, RF_COMPLEX128}) {
    expect_right(add_flat(dtype, 100, 3000), 8);
    expect_right(add_flat(dtype, 6000, 3000), 8);
  }
}

// At this bound the positions that a guard keeps, and the places in a bin, outgrow 16 bits.
TEST(Scatter, TablesAroundTheLargestShortPosition) {
  for (const int64_t cells : {65'535, 65'536, 65'537}) {
    for (const rf_dtype dtype : {RF_U8, RF_F8E5M2}) {
      for (const size_t second_level : {8 * kKiB, kMiB}) {
        ops::Call call = add_flat(dtype, cells, 3000);
        call.out_of_range = RF_INDEX_CLAMP;
        const ops::Machine machine{.caches = {.second_level = second_level}};
        for (uint64_t seed = 0; seed < 4; ++seed)
          EXPECT_EQ(find_failure({call, machine, seed}), "");
      }
    }
  }
}

TEST(Scatter, ManyTinyBatches) {
  expect_right(add_elements(RF_F32, {700, 4, 3}, {700, 2, 3}, 1), 4);
  expect_right(add_elements(RF_F16, {700, 4, 3}, {700, 2, 3}, 1), 4);
}

void expect_untouched(const ops::Call& call, int64_t bad) {
  const ops::Machine machine{.caches = kSmallCaches, .threads = 3, .bytes_per_thread = kKiB};
  const Layout& out = call[ops::kOut];
  std::vector<int64_t> indices(call[ops::kIndices].count);
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = static_cast<int64_t>(i % 30);
  indices[bad] = -1;
  const std::vector<std::byte> updates(call[ops::kUpdates].count * out.width(), std::byte{0x41});
  std::vector<uint8_t> before(out.count * out.width());
  for (const ops::VariantInfo* variant : ops::variants_serving(call, machine)) {
    // Other bytes each time, or recycled scratch could pass for a saved table.
    std::iota(before.begin(), before.end(), before[1] + bad);
    std::vector<uint8_t> table = before;
    auto* cells = reinterpret_cast<std::byte*>(table.data());
    const ops::Buffers buffers{call.tensors[ops::kX] ? cells : nullptr,
                               reinterpret_cast<std::byte*>(indices.data()), updates.data(), cells};
    EXPECT_THROW(ops::Plan(call, machine, variant->name).run(buffers), Error);
    EXPECT_TRUE(table == before) << variant->name << " for " << describe(IndexedTrial{call});
  }
}

// The table is saved beforehand, saved line by line, or not written until all indices are checked.
TEST(Scatter, AnEarlyOrLateBadIndexLeavesTheTableAsItWas) {
  for (const ops::Call& call :
       {add_flat(RF_F32, 3000, 9000), add_flat(RF_I32, 30, 9000), add_flat(RF_BF16, 90'000, 9000),
        add_rows(RF_F32, 500, 8, 9000), add_elements(RF_F32, {100, 600}, {100, 600}, 1),
        add_elements(RF_BF16, {30, 600}, {30, 600}, 1),
        add_elements(RF_F32, {90, 200}, {90, 200}, 0)}) {
    expect_untouched(call, 5);
    expect_untouched(call, call[ops::kIndices].count - 1);
  }
}

TEST(Scatter, APositionThatNeedsSeventeenBitsIsKept) {
  constexpr int64_t kCount = 2000;
  for (const int64_t cells : {65'536, 65'537}) {
    const std::vector<int64_t> indices(kCount, cells - 1);
    const std::vector<int32_t> ones(kCount, 1);
    std::vector<int32_t> table(cells);
    ops::Plan(add_flat(RF_I32, cells, kCount), {.caches = kSmallCaches})
        .run({.indices = reinterpret_cast<const std::byte*>(indices.data()),
              .updates = reinterpret_cast<const std::byte*>(ones.data()),
              .out = reinterpret_cast<std::byte*>(table.data())});
    EXPECT_EQ(table.back(), kCount);
  }
}

void expect_thrifty(const ops::Call& call, int threads) {
  const ops::Machine machine{.caches = {}, .threads = threads};
  size_t allowance = 0;
  for (const ops::Operand operand : {ops::kIndices, ops::kUpdates}) {
    allowance += call[operand].count * call[operand].width();
  }
  for (const ops::VariantInfo* variant : ops::variants_serving(call, machine)) {
    const ops::Needs needs = ops::Plan(call, machine, variant->name).needs();
    EXPECT_LE(needs.threads, threads);
    EXPECT_LE(needs.scratch_bytes(), allowance + (needs.threads * ops::kFixedScratchBytes))
        << variant->name << " with " << threads << " threads for " << describe(IndexedTrial{call});
  }
}

TEST(Scatter, ScratchStaysWithinItsLimitAtAnySize) {
  const Sizes sizes = {1, 3, 1000, 130'000, 524'000, 5'000'000, int64_t{1} << 30, int64_t{1} << 37};
  for (const rf_dtype dtype : {RF_F8E5M2, RF_BF16, RF_I64}) {
    for (const int threads : {1, 2, 7, 64}) {
      for (const int64_t bound : sizes) {
        for (const int64_t count : sizes) {
          for (const int64_t lines : {1, 2, 5, 100}) {
            expect_thrifty(add_rows(dtype, bound, lines, count, RF_I32), threads);
            expect_thrifty(add_elements(dtype, {lines, bound}, {lines, count}, 1), threads);
            expect_thrifty(add_elements(dtype, {bound, lines}, {count, lines}, 0), threads);
          }
        }
      }
    }
  }
}

std::string variant_of(const ops::Call& call, int threads = 2) {
  return ops::Plan(call, {.caches = {}, .threads = threads}).variant().name;
}

TEST(Scatter, CommonCallsGetTheirVariants) {
  EXPECT_EQ(variant_of(add_rows(RF_F32, 100'000, 7, 65'536)), "rows");
  EXPECT_EQ(variant_of(add_elements(RF_F32, {5000, 64}, {90'000, 64}, 0, {1, 0})), "rows");
  EXPECT_EQ(variant_of(add_rows(RF_BF16, 100'000'000, 128, 16)), "grouped_rows");
  EXPECT_EQ(variant_of(add_elements(RF_F32, {2048, 2048}, {2048, 2048}, 0)), "column_tiles");
  EXPECT_EQ(variant_of(add_elements(RF_F32, {2048, 2048}, {4, 2048}, 0)), "lines");
  EXPECT_EQ(variant_of(add_elements(RF_F32, {2048, 2048}, {2048, 2048}, 1)), "lines");
  EXPECT_EQ(variant_of(add_elements(RF_F16, {2048, 2048}, {2048, 2048}, 1)), "widened");
  EXPECT_EQ(variant_of(add_flat(RF_BF16, 1'000'000'000, 1000)), "binned");
  EXPECT_EQ(variant_of(add_flat(RF_I32, 256, 4'000'000)), "private_tables");
  EXPECT_EQ(variant_of(add_flat(RF_F32, 1'000'000, 16'000'000)), "ranges");
  EXPECT_EQ(variant_of(add_flat(RF_F32, 1'000'000, 16'000'000), 32), "binned");
}

}  // namespace
}  // namespace rf::test
