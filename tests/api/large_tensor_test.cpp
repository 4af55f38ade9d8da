// Tensors of more than 2^31 elements.
#include <gmock/gmock.h>

#include <rankfold/rankfold.hpp>
#include <vector>

#include "api/support/large.hpp"

namespace rf::test {
namespace {

using rankfold::Reduction;
using testing::ElementsAre;
using Bytes = std::vector<uint8_t>;
using Indices = std::vector<int64_t>;

constexpr int64_t kWidth = 4096;
constexpr int64_t kRows = (int64_t{1} << 31) / kWidth + 3;
constexpr int64_t kCount = kRows * kWidth;

TEST_F(Large, IndexedOpsReachBeyondTwoToThe31Elements) {
  Bytes table(kCount);
  const rankfold::Tensor matrix(table, {kRows, kWidth});
  rankfold::scatter_flat(table, Indices{kCount - 1, 5, kCount - 1}, Bytes{1, 2, 3},
                         Reduction::kAdd);
  rankfold::scatter_rows(matrix, std::array<int32_t, 1>{kRows - 2}, {Bytes(kWidth, 6), {1, kWidth}},
                         Reduction::kMax);
  rankfold::scatter_elements(matrix, {Indices{kRows - 1, 0}, {1, 2}}, {Bytes{7, 1}, {1, 2}}, 0,
                             Reduction::kNone, matrix);
  EXPECT_EQ(std::ranges::count(table, 0), kCount - kWidth - 4);

  Bytes out(3);
  rankfold::gather(table, std::array<uint32_t, 3>{kCount - 1, 5, kCount - kWidth - 1}, 0, out);
  EXPECT_THAT(out, ElementsAre(4, 2, 6));
  rankfold::gather_elements(matrix, {Indices{kRows - 1, 0, kRows - 2}, {1, 3}}, 0, {out, {1, 3}});
  EXPECT_THAT(out, ElementsAre(7, 1, 6));
  Bytes column(kRows);
  rankfold::gather(matrix, Indices{0}, 1, {column, {kRows, 1}});
  EXPECT_THAT(std::span(column).last(3), ElementsAre(0, 6, 7));

  Indices argmax(3);
  rankfold::max_pool_with_argmax(table, {.size = {kCount / 3 + 1}, .ceil_mode = true}, out, argmax);
  EXPECT_THAT(out, ElementsAre(2, 0, 7));
  EXPECT_THAT(argmax, ElementsAre(5, (kCount / 3) + 1, kCount - kWidth));
  rankfold::max_pool_with_argmax(matrix, {.global_dims = 2}, {out, {1, 1}}, {argmax, {1, 1}});
  EXPECT_EQ(argmax[0], kCount - kWidth);
  Bytes pooled((kRows / 2 + 1) * (kWidth / 2));
  rankfold::max_pool(matrix, {.size = {2, 2}, .ceil_mode = true},
                     {pooled, {kRows / 2 + 1, kWidth / 2}});
  EXPECT_THAT(std::span(pooled).last(2), ElementsAre(0, 4));
}

TEST_F(Large, IndexedOpsMoveMoreThanTwoToThe31Elements) {
  Bytes rows(2 * kWidth, 1);
  std::fill_n(rows.begin(), kWidth, 3);
  std::vector<int32_t> indices(kRows, 0);
  indices.back() = 1;
  Bytes many(kCount);
  rankfold::gather({rows, {2, kWidth}}, indices, 0, {many, {kRows, kWidth}});
  EXPECT_EQ(std::ranges::count(many, 3), kCount - kWidth);
  EXPECT_EQ(many.back(), 1);

  rankfold::scatter_rows({rows, {2, kWidth}}, indices, {many, {kRows, kWidth}}, Reduction::kAdd);
  EXPECT_EQ(std::ranges::count(rows, static_cast<uint8_t>(3 * kRows)), kWidth);
  EXPECT_EQ(std::ranges::count(rows, 2), kWidth);
}

}  // namespace
}  // namespace rf::test
