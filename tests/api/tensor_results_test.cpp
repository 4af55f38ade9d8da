// The indexed kernels on examples that can be checked by eye, through the C++ header.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <rankfold/rankfold.hpp>
#include <thread>
#include <vector>

namespace rankfold {
namespace {

using testing::ElementsAre;
using Floats = std::vector<float>;
using Indices = std::vector<int64_t>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Floats counting(size_t count, float first = 0) {
  Floats values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Floats gathered(const Indices& indices, const TensorOptions& options) {
  Floats out(indices.size(), -1);
  gather(Floats{10, 20, 30}, indices, 0, out, options);
  return out;
}

TEST(Gather, FollowsEachPolicy) {
  EXPECT_THAT(gathered({-1, 3}, {.out_of_range = OutOfRange::kClamp}), ElementsAre(10, 30));
  EXPECT_THAT(gathered({-1, 3}, {.out_of_range = OutOfRange::kWrap}), ElementsAre(30, 10));
  EXPECT_THAT(gathered({-1, 3}, {.out_of_range = OutOfRange::kSkip}), ElementsAre(0, 0));
  EXPECT_THAT(gathered({2, 0}, {.out_of_range = OutOfRange::kUnchecked}), ElementsAre(30, 10));
  EXPECT_THAT(gathered({-1, -3}, {.negative_indices = true}), ElementsAre(30, 10));
  EXPECT_THAT(gathered({-1, -4}, {.out_of_range = OutOfRange::kClamp, .negative_indices = true}),
              ElementsAre(30, 10));
}

TEST(Gather, TakesAnAxisAndBatchDimensions) {
  const Floats values = counting(12);
  const ConstTensor x(values, {2, 3, 2});
  const std::vector<int32_t> picks = {2, 0, 1, 1};
  const ConstTensor indices(picks, {2, 2});
  EXPECT_EQ(gather_shape(x, indices, 1), Dims({2, 2, 2, 2}));
  EXPECT_EQ(gather_shape(x, indices, -2, -1), Dims({2, 2, 2}));
  Floats out(8);
  gather(x, indices, -2, -1, {out, {2, 2, 2}});
  EXPECT_THAT(out, ElementsAre(4, 5, 0, 1, 8, 9, 8, 9));

  out.resize(4);
  gather(x, {picks, {}}, 1, {out, {2, 2}});
  EXPECT_THAT(out, ElementsAre(4, 5, 10, 11));
}

TEST(Gather, ReadsReversedViewsAndWritesBesideItsInput) {
  Floats matrix = counting(8);
  gather({matrix, {2, 2}, {4, -1}}, Indices{1, 0}, 0,
         {std::span(matrix).subspan(2), {2, 2}, {4, 1}});
  EXPECT_THAT(matrix, ElementsAre(0, 1, 5, 4, 4, 5, 1, 0));
}

TEST(GatherElements, TakesOneIndexForEachElement) {
  Floats out(4);
  gather_elements({counting(9, 1), {3, 3}}, {Indices{1, 2, 2, 0}, {2, 2}}, 0, {out, {2, 2}});
  EXPECT_THAT(out, ElementsAre(4, 8, 7, 2));
}

Floats scattered(Reduction reduction) {
  Floats table = {2, 2, 2};
  scatter_flat(table, Indices{1, 1, 1}, Floats{5, 7, 6}, reduction);
  return table;
}

TEST(Scatter, JoinsUpdatesToTheOldValue) {
  EXPECT_THAT(scattered(Reduction::kNone), ElementsAre(2, 6, 2));
  EXPECT_THAT(scattered(Reduction::kAdd), ElementsAre(2, 20, 2));
  EXPECT_THAT(scattered(Reduction::kMul), ElementsAre(2, 420, 2));
  EXPECT_THAT(scattered(Reduction::kMin), ElementsAre(2, 2, 2));
  EXPECT_THAT(scattered(Reduction::kMax), ElementsAre(2, 7, 2));
}

TEST(Scatter, TheLastUpdateWinsAfterIndicesAreRemapped) {
  Floats table(3);
  scatter_flat(table, Indices{2, 5, -1}, Floats{5, 6, 7}, Reduction::kNone,
               {.out_of_range = OutOfRange::kWrap, .relaxed = true});
  EXPECT_THAT(table, ElementsAre(0, 0, 7));
}

TEST(Scatter, AddsInTheOrderOfTheUpdates) {
  Floats table(1);
  scatter_flat(table, Indices(4, 0), Floats{1e8, 1, -1e8, 1}, Reduction::kAdd);
  EXPECT_THAT(table, ElementsAre(1));
}

TEST(Scatter, AddIsOrOnBool) {
  std::array table = {false, true, false};
  scatter_flat(table, Indices{1, 2, 2}, std::array{true, true, true}, Reduction::kAdd);
  EXPECT_THAT((std::bit_cast<std::array<uint8_t, 3>>(table)), ElementsAre(0, 1, 1));
}

TEST(Scatter, NarrowFloatsRoundOnceInEachCall) {
  constexpr uint16_t kOne = 0x3F80;
  constexpr uint16_t kTwoFiftySix = 0x4380;
  const auto add_ones = [&](std::vector<uint16_t>& table, size_t count) {
    const std::vector<uint16_t> ones(count, kOne);
    scatter_flat(as<BFloat16>(table), Indices(count, 0), as<BFloat16>(ones), Reduction::kAdd);
  };
  std::vector<uint16_t> at_once = {kTwoFiftySix};
  std::vector<uint16_t> in_chunks = at_once;
  add_ones(at_once, 2);
  add_ones(in_chunks, 1);
  add_ones(in_chunks, 1);
  EXPECT_THAT(at_once, ElementsAre(kTwoFiftySix + 1));
  EXPECT_THAT(in_chunks, ElementsAre(kTwoFiftySix));
}

TEST(Scatter, ConsecutiveChunksGiveTheSameTableAsOneCall) {
  constexpr int64_t kRows = 700;
  constexpr int64_t kUpdates = 30'000;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  for (const int64_t width : {1, 33}) {
    Indices indices(kUpdates);
    Floats src(kUpdates * width);
    for (int64_t& index : indices)
      index = static_cast<int64_t>(random() % (1 + (random() % kRows)));
    for (float& value : src) value = std::uniform_real_distribution(0.9F, 1.1F)(random);
    for (const Reduction reduction :
         {Reduction::kNone, Reduction::kAdd, Reduction::kMul, Reduction::kMin, Reduction::kMax}) {
      const auto table_after = [&](int64_t chunk) {
        Floats table(kRows * width, 1);
        for (int64_t done = 0; done < kUpdates; done += chunk) {
          const int64_t rows = std::min(chunk, kUpdates - done);
          scatter_rows({table, {kRows, width}}, std::span(indices).subspan(done, rows),
                       {std::span(src).subspan(done * width), {rows, width}}, reduction,
                       {.threads = 3});
        }
        return table;
      };
      EXPECT_EQ(table_after(kUpdates), table_after(11'000));
      EXPECT_EQ(table_after(kUpdates), table_after(7));
    }
  }
}

TEST(ScatterElements, WorksIntoACopyAndInPlace) {
  Floats values = counting(6);
  const Tensor x(values, {2, 3});
  const Indices picks = {2, 2, 0, 1};
  const Floats more = counting(9, 10);
  const ConstTensor indices(picks, {2, 2});
  const ConstTensor updates(more, {3, 3});
  Floats out(6);
  scatter_elements(x, indices, updates, 1, Reduction::kAdd, {out, {2, 3}});
  EXPECT_THAT(out, ElementsAre(0, 1, 23, 16, 18, 5));
  EXPECT_EQ(values, counting(6));
  scatter_elements(x, indices, updates, 1, Reduction::kAdd, x);
  EXPECT_EQ(values, out);
}

// A region at the start of wider rows, whose padding holds a value that would show if it were used.
template <typename T>
struct Tile {
  static constexpr T kPadding = 1'000'000;
  Tile(int64_t rows, int64_t columns, int64_t row_pitch)
      : shape{rows, columns}, pitch(row_pitch), storage(rows * row_pitch, kPadding) {}
  T& at(int64_t row, int64_t column) { return storage[(row * pitch) + column]; }
  Tensor view() { return {storage, shape, {pitch, 1}}; }
  template <typename Value>
  Tile& fill(const Value& value) {
    for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
      at(i / shape[1], i % shape[1]) = static_cast<T>(value(i / shape[1], i % shape[1]));
    }
    return *this;
  }

  Dims shape;
  int64_t pitch;
  std::vector<T> storage;
};

struct TileSize {
  int64_t rows, columns, pitch, table_rows, table_columns;
};

class PaddedTiles : public testing::TestWithParam<TileSize> {
 protected:
  const TileSize size_ = GetParam();
  Tile<float> src_ =
      Tile<float>(size_.rows, size_.columns, size_.pitch).fill([](int64_t r, int64_t c) {
        return 1 + (10 * r) + c;
      });
  Tile<float> table_ = Tile<float>(size_.table_rows, size_.table_columns, size_.pitch)
                           .fill([](int64_t r, int64_t c) { return -(100 * r) - c; });
  Tile<float> expected_ = table_;

  // Indices below bound, with repeats.
  static Tile<int32_t> indices(int64_t rows, int64_t columns, int64_t bound) {
    return Tile<int32_t>(rows, columns, 16).fill([=](int64_t r, int64_t c) {
      return ((r * r * 7) + (c * c * 3) + 2) % bound;
    });
  }

  template <typename Visit>
  void for_each_update(const Visit& visit) {
    for (int64_t i = 0; i < size_.rows * size_.columns; ++i)
      visit(i / size_.columns, i % size_.columns);
  }
};

TEST_P(PaddedTiles, ScatterFlatCountsOnlyTheRegion) {
  const int64_t columns = size_.table_columns;
  auto index = indices(size_.rows, size_.columns, size_.table_rows * columns);
  scatter_flat(table_.view(), index.view(), src_.view(), Reduction::kAdd);
  for_each_update([&](int64_t r, int64_t c) {
    expected_.at(index.at(r, c) / columns, index.at(r, c) % columns) += src_.at(r, c);
  });
  EXPECT_EQ(table_.storage, expected_.storage);
}

TEST_P(PaddedTiles, ScatterRowsTakesARowOrAColumnOfIndices) {
  for (const bool as_row : {true, false}) {
    auto index = indices(as_row ? 1 : size_.rows, as_row ? size_.rows : 1, size_.table_rows);
    scatter_rows({table_.storage, {size_.table_rows, size_.columns}, {size_.pitch, 1}},
                 index.view(), src_.view(), Reduction::kAdd);
    for_each_update([&](int64_t r, int64_t c) {
      expected_.at(as_row ? index.at(0, r) : index.at(r, 0), c) += src_.at(r, c);
    });
    EXPECT_EQ(table_.storage, expected_.storage);
  }
}

TEST_P(PaddedTiles, ElementsAreScatteredAndGatheredAlongEachAxis) {
  for (const int axis : {0, 1}) {
    auto index = indices(size_.rows, size_.columns, table_.shape[axis]);
    const auto cell = [&](int64_t r, int64_t c) -> float& {
      return axis == 0 ? expected_.at(index.at(r, c), c) : expected_.at(r, index.at(r, c));
    };
    scatter_elements(table_.view(), index.view(), src_.view(), axis, Reduction::kNone,
                     table_.view());
    for_each_update([&](int64_t r, int64_t c) { cell(r, c) = src_.at(r, c); });
    EXPECT_EQ(table_.storage, expected_.storage);

    Tile<float> out(size_.rows, size_.columns, size_.pitch);
    gather_elements(table_.view(), index.view(), axis, out.view());
    EXPECT_EQ(out.storage, Tile(out).fill(cell).storage);
  }
}

TEST_P(PaddedTiles, RowsAreGatheredByAColumnOfIndices) {
  auto index = indices(size_.rows, 1, size_.table_rows);
  Tile<float> out(size_.rows, size_.table_columns, size_.pitch);
  const Tile<float> blank = out;
  gather(table_.view(), {index.storage, {size_.rows}, {index.pitch}}, 0, out.view());
  EXPECT_EQ(
      out.storage,
      Tile(blank).fill([&](int64_t r, int64_t c) { return table_.at(index.at(r, 0), c); }).storage);
}

TEST_P(PaddedTiles, PoolingNeverSeesThePadding) {
  Tile<float> out(size_.rows, size_.columns, size_.pitch);
  const Tile<float> blank = out;
  max_pool(src_.view(), {.size = {3, 3}, .strides = {1, 1}, .padding = Padding::kSame}, out.view());
  EXPECT_EQ(out.storage, Tile(blank)
                             .fill([&](int64_t r, int64_t c) {
                               return src_.at(std::min(r + 1, size_.rows - 1),
                                              std::min(c + 1, size_.columns - 1));
                             })
                             .storage);
}

INSTANTIATE_TEST_SUITE_P(Sizes, PaddedTiles,
                         testing::Values(TileSize{3, 3, 8, 3, 3}, TileSize{9, 9, 16, 9, 9},
                                         TileSize{1, 1, 8, 1, 1}, TileSize{1, 9, 16, 3, 10}));

std::pair<Floats, Indices> pooled(const Floats& x, const PoolWindow& window) {
  const size_t count = max_pool_shape(x, window).count();
  Floats out(count);
  Floats plain(count);
  Indices argmax(count);
  max_pool_with_argmax(x, window, out, argmax);
  max_pool(x, window, plain);
  EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(out)), std::as_bytes(std::span(plain))));
  return {out, argmax};
}

TEST(MaxPool, PlacesItsWindows) {
  const Floats x = {1, 2, 3, 4, 5};
  EXPECT_THAT(pooled(x, {.size = {2}}).first, ElementsAre(2, 4));
  EXPECT_THAT(pooled(x, {.size = {2}, .ceil_mode = true}).first, ElementsAre(2, 4, 5));
  EXPECT_THAT(
      pooled(x, {.size = {2}, .pad_before = {1}, .pad_after = {1}, .ceil_mode = true}).first,
      ElementsAre(1, 3, 5));
  EXPECT_THAT(pooled(x, {.size = {2}, .padding = Padding::kSame}).first, ElementsAre(2, 4, 5));
  EXPECT_THAT(pooled(x, {.size = {2}, .padding = Padding::kSameLower}).first, ElementsAre(1, 3, 5));
  EXPECT_THAT(pooled(x, {.size = {2}, .strides = {1}, .dilations = {3}}).first, ElementsAre(4, 5));
  EXPECT_THAT(pooled(x, {.global_dims = 1}).first, ElementsAre(5));
}

TEST(MaxPool, TheFirstOfEqualValuesOrTheFirstNanWins) {
  EXPECT_THAT(pooled({1, 3, 3}, {.size = {3}}).second, ElementsAre(1));
  const auto [nan, first_nan] = pooled({1, -std::nanf("5"), std::nanf("")}, {.size = {3}});
  EXPECT_EQ(std::bit_cast<uint32_t>(nan[0]), 0x7FC00000U);
  EXPECT_THAT(first_nan, ElementsAre(1));
  EXPECT_THAT(pooled({-0.0F, 0.0F}, {.size = {2}}).second, ElementsAre(1));
  EXPECT_EQ(pooled({-kInfinity, -kInfinity}, {.size = {3}, .pad_before = {1}}),
            std::pair(Floats{-kInfinity}, Indices{0}));
}

TEST(MaxPool, CountsTheArgmaxWithinAPlaneInBothLayouts) {
  const Floats x = {1, 8, 7, 2, 3, 6, 5, 9};
  Floats out(2);
  Indices argmax(2);
  max_pool_with_argmax({x, {1, 2, 2, 2}}, {.size = {2, 2}}, {out, {1, 2, 1, 1}},
                       {argmax, {1, 2, 1, 1}});
  EXPECT_EQ(std::pair(out, argmax), std::pair(Floats{8, 9}, Indices{1, 3}));
  max_pool_with_argmax({x, {1, 2, 2, 2}}, {.size = {2, 2}, .channels_last = true},
                       {out, {1, 1, 1, 2}}, {argmax, {1, 1, 1, 2}});
  EXPECT_EQ(std::pair(out, argmax), std::pair(Floats{7, 9}, Indices{1, 3}));
}

TEST(EmptyTensors, NeedNoData) {
  const Tensor no_rows(nullptr, Dtype::kF32, {0, 3});
  const ConstTensor no_indices(nullptr, Dtype::kI64, {0});
  Floats table = counting(3);
  gather({table, {1, 3}}, no_indices, 0, no_rows);
  scatter_rows({table, {1, 3}}, no_indices, no_rows, Reduction::kAdd);
  scatter_rows(no_rows, Indices{0}, {table, {1, 3}}, Reduction::kAdd,
               {.out_of_range = OutOfRange::kSkip});
  max_pool(no_rows, {.size = {1}}, no_rows);
  EXPECT_EQ(table, counting(3));
  gather(no_rows, Indices{0}, 0, {table, {1, 3}}, {.out_of_range = OutOfRange::kSkip});
  EXPECT_THAT(table, ElementsAre(0, 0, 0));
}

TEST(Plans, EachRunsOnOtherData) {
  const Tensor like(nullptr, Dtype::kF32, {4});
  const Tensor like_indices(nullptr, Dtype::kI64, {4});
  const Floats x = {1, 2, 3, 4};
  const Indices indices = {3, 3, 0, 1};
  Floats out(4);
  for (const TensorPlan& plan : {TensorPlan::gather(like, like_indices, 0, 0, like),
                                 TensorPlan::gather_elements(like, like_indices, 0, like)}) {
    out.assign(4, 0);
    plan.run({.x = x.data(), .indices = indices.data(), .out = out.data()});
    EXPECT_THAT(out, ElementsAre(4, 4, 1, 2));
  }
  for (const TensorPlan& plan :
       {TensorPlan::scatter_rows(like, like_indices, like, Reduction::kAdd),
        TensorPlan::scatter_flat(like, like_indices, like, Reduction::kAdd)}) {
    out.assign(4, 0);
    plan.run({.indices = indices.data(), .updates = x.data(), .out = out.data()});
    EXPECT_THAT(out, ElementsAre(3, 4, 0, 3));
  }

  const auto scatter =
      TensorPlan::scatter_elements(like, like_indices, like, 0, Reduction::kAdd, like);
  scatter.run({.x = x.data(), .indices = indices.data(), .updates = x.data(), .out = out.data()});
  EXPECT_THAT(out, ElementsAre(4, 6, 3, 7));
  scatter.run({.x = out.data(), .indices = indices.data(), .updates = x.data(), .out = out.data()});
  EXPECT_THAT(out, ElementsAre(7, 10, 3, 10));

  const PoolWindow window{.size = {2}, .strides = {1}, .padding = Padding::kSame};
  TensorPlan::max_pool(like, window, like).run({.x = x.data(), .out = out.data()});
  EXPECT_THAT(out, ElementsAre(2, 3, 4, 4));
  Indices argmax(4);
  TensorPlan::max_pool_with_argmax(like, window, like, like_indices)
      .run({.x = x.data(), .out = out.data(), .argmax = argmax.data()});
  EXPECT_THAT(argmax, ElementsAre(1, 2, 3, 3));
}

// A thread remembers the plans of its latest small calls, so these differ in one argument each.
TEST(Plans, AreNotConfusedBetweenSimilarCalls) {
  const Floats values = counting(4);
  const Indices picks = {1, 0, 1, 1};
  const auto gathered_from = [&](const ConstTensor& x, int axis) {
    Floats out(4);
    gather_elements(x, {picks, {2, 2}}, axis, {out, {2, 2}});
    return out;
  };
  for (int round = 0; round < 3; ++round) {
    EXPECT_THAT(gathered_from({values, {2, 2}}, 0), ElementsAre(2, 1, 2, 3));
    EXPECT_THAT(gathered_from({values, {2, 2}}, 1), ElementsAre(1, 0, 3, 3));
    EXPECT_THAT(gathered_from({values, {2, 2}, {1, 2}}, 1), ElementsAre(2, 0, 3, 3));
    EXPECT_THAT(gathered_from({values, {2, 2}, {0, 2}}, 1), ElementsAre(2, 0, 2, 2));
    EXPECT_THROW(gathered_from({values, {2, 1}}, 1), Error);
    EXPECT_THROW(gathered_from({values.data(), Dtype::kI32, {2, 2}}, 1), Error);
  }
}

TEST(Plans, AreMadeAfreshWhileAThreadEnds) {
  struct Late {
    ~Late() { EXPECT_NO_THROW(EXPECT_THAT(gathered({1}, {}), ElementsAre(20))); }
  };
  const std::jthread thread([] {
    thread_local const Late late;
    EXPECT_THAT(gathered({2}, {}), ElementsAre(30));
  });
}

TEST(Plans, NameTheirVariantWhichCanBeForced) {
  const auto variant_for = [](int64_t size, const std::string& forced) {
    const PoolWindow window{.size = {size, size}, .strides = {1, 1}, .padding = Padding::kSame};
    const Tensor like(nullptr, Dtype::kF32, {8, 8, 64, 64});
    return std::string(TensorPlan::max_pool(like, window, like, {.variant = forced}).variant());
  };
  const std::string for_large = variant_for(15, "");
  EXPECT_NE(variant_for(2, ""), for_large);
  EXPECT_EQ(variant_for(2, for_large), for_large);
}

}  // namespace
}  // namespace rankfold
