// Results worked out by hand, which the reference and every target must give.
#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <limits>

#include "base/error.hpp"
#include "kernels/harness.hpp"
#include "kernels/reference_fold.hpp"

namespace rf::kernels::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr auto kQuietNan = std::bit_cast<float>(0x7FC00000U);
constexpr auto kOtherNan = std::bit_cast<float>(0xFFC00123U);

// Each rank holds one value, repeated so that it reaches both whole steps and an edge.
template <typename T>
testing::AssertionResult folds_to(rf_dtype dtype, rf_op op, const std::vector<T>& by_rank, T result,
                                  const std::vector<Scale>& scales = {}) {
  constexpr size_t kCount = 259;
  Problem problem{dtype, op, {}, scales};
  for (const T& value : by_rank) problem.inputs.push_back(bytes_of(std::vector(kCount, value)));
  const Buffer expected = bytes_of(std::vector(kCount, result));
  if (auto same = same_bits(problem, expected, reference_result(problem).data()); !same) {
    return same << " (reference)";
  }
  return every_target_gives(problem, expected);
}

TEST(Rules, SumsFollowTheTree) {
  EXPECT_TRUE(folds_to<float>(RF_F32, RF_SUM, {1e8, 1, -1e8, 1}, 0));
  // 2^24 absorbs a lone 1 but not a 2: (2^24 + 1) + (1 + 1), then + ((1 + 0) + 1).
  EXPECT_TRUE(folds_to<float>(RF_F32, RF_SUM, {0x1p24, 1, 1, 1, 1, 0, 1}, 0x1p24 + 4));
  // Five ranks split four and one, not three and two.
  EXPECT_TRUE(folds_to<float>(RF_F32, RF_SUM, {0x1p24, 0, 0, 1, 1}, 0x1p24));
  EXPECT_TRUE(folds_to<float>(RF_F32, RF_SUM, {-0.0F, -0.0F, -0.0F}, -0.0F));
}

TEST(Rules, NarrowFloatsRoundOnce) {
  // 256 + 1 + 1 = 258
  EXPECT_TRUE(folds_to<uint16_t>(RF_BF16, RF_SUM, {0x4380, 0x3F80, 0x3F80}, 0x4381));
  // 60000
  EXPECT_TRUE(folds_to<uint16_t>(RF_F16, RF_AVG, {0x7B53, 0x7B53}, 0x7B53));
  EXPECT_TRUE(folds_to<uint16_t>(RF_F16, RF_SUM, {0x7B53, 0x7B53}, 0x7C00));
  // 16 + 1 + 1 = 18
  EXPECT_TRUE(folds_to<uint8_t>(RF_F8E4M3FN, RF_SUM, {0x58, 0x38, 0x38}, 0x59));
  EXPECT_TRUE(folds_to<uint16_t>(RF_BF16, RF_SUM, {0x0001, 0x0002}, 0x0003));
}

TEST(Rules, EightBitFloatsSaturate) {
  EXPECT_TRUE(folds_to<uint8_t>(RF_F8E4M3FN, RF_SUM, {0xFE, 0xFE}, 0xFE));
  EXPECT_TRUE(folds_to<uint8_t>(RF_F8E4M3FN, RF_PROD, std::vector<uint8_t>(16, 0x7E), 0x7E));
  EXPECT_TRUE(folds_to<uint8_t>(RF_F8E5M2, RF_SUM, {0x7B, 0x7B}, 0x7B));
  EXPECT_TRUE(folds_to<uint8_t>(RF_F8E5M2, RF_SUM, {0xFC, 0x7B}, 0xFC));
}

TEST(Rules, NanIsPositiveAndQuiet) {
  EXPECT_TRUE(folds_to<float>(RF_F32, RF_SUM, {kInfinity, -kInfinity}, kQuietNan));
  for (const rf_op op : ops_of(RF_F32)) {
    const std::vector<Scale> zero(1);
    EXPECT_TRUE(folds_to<uint64_t>(RF_F64, op, {0xFFF0000000000001}, 0x7FF8000000000000, zero));
    EXPECT_TRUE(folds_to<uint32_t>(RF_F32, op, {0xFF800001}, 0x7FC00000, zero));
    EXPECT_TRUE(folds_to<uint16_t>(RF_BF16, op, {0xFF81}, 0x7FC0, zero));
    EXPECT_TRUE(folds_to<uint16_t>(RF_F16, op, {0xFC01}, 0x7E00, zero));
    EXPECT_TRUE(folds_to<uint8_t>(RF_F8E5M2, op, {0xFD}, 0x7E, zero));
    EXPECT_TRUE(folds_to<uint8_t>(RF_F8E4M3FN, op, {0xFF}, 0x7F, zero));
  }
}

TEST(Rules, ExtremaOrderZerosAndPropagateOrSkipNan) {
  EXPECT_TRUE(folds_to<float>(RF_F32, RF_MIN, {0.0F, -0.0F, 0.0F}, -0.0F));
  EXPECT_TRUE(folds_to<float>(RF_F32, RF_MAX, {-0.0F, 0.0F, -0.0F}, 0.0F));
  EXPECT_TRUE(folds_to<float>(RF_F32, RF_MIN, {1, kOtherNan, -kInfinity}, kQuietNan));
  EXPECT_TRUE(folds_to<float>(RF_F32, RF_MAX, {kOtherNan, kInfinity}, kQuietNan));
  EXPECT_TRUE(folds_to<float>(RF_F32, RF_MINNUM, {kOtherNan, 2, 3}, 2));
  EXPECT_TRUE(folds_to<float>(RF_F32, RF_MAXNUM, {-3, -2, kQuietNan}, -2));
  EXPECT_TRUE(folds_to<int8_t>(RF_I8, RF_MIN, {1, -1}, -1));
  EXPECT_TRUE(folds_to<uint64_t>(RF_U64, RF_MAX, {1, ~0ULL}, ~0ULL));
}

TEST(Rules, IntegersWrapAndAveragesTruncate) {
  EXPECT_TRUE(folds_to<int8_t>(RF_I8, RF_SUM, {100, 100}, -56));
  EXPECT_TRUE(folds_to<int16_t>(RF_I16, RF_PROD, {300, -300}, -24464));
  EXPECT_TRUE(folds_to<int8_t>(RF_I8, RF_AVG, {100, 100}, 100));
  EXPECT_TRUE(folds_to<int32_t>(RF_I32, RF_AVG, {-3, 0}, -1));
  EXPECT_TRUE(folds_to<uint32_t>(RF_U32, RF_AVG, {~0U, ~0U, ~0U - 1}, ~0U - 1));
  EXPECT_TRUE(folds_to<int64_t>(RF_I64, RF_AVG, {INT64_MAX, INT64_MAX}, -1));
  EXPECT_TRUE(folds_to<uint64_t>(RF_U64, RF_AVG, {~0ULL, ~0ULL}, INT64_MAX));
}

TEST(Rules, AverageDividesRatherThanMultiplies) {
  // 5 times the f32 nearest to 1/3 is one step higher.
  EXPECT_TRUE(folds_to<float>(RF_F32, RF_AVG, {1, 2, 2}, std::bit_cast<float>(0x3FD55555U)));
}

TEST(Rules, PremulSumRoundsEachProduct) {
  // The square of 1 + 2^-12 rounds to 1 + 2^-11; a fused multiply-add would leave 2^-24.
  const std::array factors{1 + 0x1p-12F, -1.0F};
  const std::vector scales{make_scale(RF_F32, factors.data(), RF_F32),
                           make_scale(RF_F32, &factors[1], RF_F32)};
  EXPECT_TRUE(folds_to<float>(RF_F32, RF_PREMUL_SUM, {1 + 0x1p-12F, 1 + 0x1p-11F}, 0, scales));
  const int factor = -3;
  EXPECT_TRUE(
      folds_to<int8_t>(RF_I8, RF_PREMUL_SUM, {50}, 106, {make_scale(RF_I8, &factor, RF_I32)}));
}

TEST(Rules, LogicGivesZeroOrOne) {
  EXPECT_TRUE(folds_to<uint16_t>(RF_U16, RF_LAND, {0x100, 2}, 1));
  EXPECT_TRUE(folds_to<uint16_t>(RF_U16, RF_LXOR, {0x100, 2, 0}, 0));
  EXPECT_TRUE(folds_to<uint16_t>(RF_U16, RF_LOR, {0x8000}, 1));
  EXPECT_TRUE(folds_to<uint8_t>(RF_U8, RF_BAND, {6, 3}, 2));
  EXPECT_TRUE(folds_to<uint8_t>(RF_U8, RF_BOR, {6, 3}, 7));
  EXPECT_TRUE(folds_to<uint8_t>(RF_U8, RF_BXOR, {6, 3}, 5));
  EXPECT_TRUE(folds_to<uint8_t>(RF_BOOL, RF_SUM, {128, 128}, 1));
  EXPECT_TRUE(folds_to<uint8_t>(RF_BOOL, RF_PROD, {16, 0}, 0));
  EXPECT_TRUE(folds_to<uint8_t>(RF_BOOL, RF_BAND, {1, 2}, 1));
  EXPECT_TRUE(folds_to<uint8_t>(RF_BOOL, RF_BXOR, {1, 2}, 0));
}

TEST(Rules, ComplexNumbersUseTheTextbookFormulas) {
  using Complex = std::array<float, 2>;
  EXPECT_TRUE(folds_to<Complex>(RF_COMPLEX64, RF_PROD, {{1, 2}, {3, 4}}, {-5, 10}));
  EXPECT_TRUE(folds_to<Complex>(RF_COMPLEX64, RF_AVG, {{1, 2}, {3, 5}}, {2, 3.5}));
  EXPECT_TRUE(
      folds_to<Complex>(RF_COMPLEX64, RF_PROD, {{kInfinity, 0}, {1, 0}}, {kInfinity, kQuietNan}));
}

TEST(Rules, LocationsTakeTheLowestIndexAmongEquals) {
  struct Pair {
    float value;
    int32_t index;
  };
  EXPECT_TRUE(folds_to<Pair>(RF_F32_I32, RF_MINLOC, {{2, 0}, {1, 7}, {1, -3}, {1, 5}}, {1, -3}));
  EXPECT_TRUE(folds_to<Pair>(RF_F32_I32, RF_MAXLOC, {{-2, 9}, {-3, 0}, {-2, 4}}, {-2, 4}));
  EXPECT_TRUE(folds_to<Pair>(RF_F32_I32, RF_MINLOC, {{0.0F, 0}, {-0.0F, 1}}, {-0.0F, 1}));
  EXPECT_TRUE(folds_to<Pair>(RF_F32_I32, RF_MAXLOC, {{-0.0F, 0}, {0.0F, 1}}, {0.0F, 1}));
  for (const rf_op op : {RF_MINLOC, RF_MAXLOC}) {
    EXPECT_TRUE(
        folds_to<Pair>(RF_F32_I32, op, {{1, 0}, {kQuietNan, 3}, {kOtherNan, 2}}, {kQuietNan, 2}));
  }
}

TEST(Rules, LocationsIgnorePaddingAndClearIt) {
  using Short = std::array<int16_t, 4>;
  EXPECT_TRUE(
      folds_to<Short>(RF_I16_I32, RF_MINLOC, {{1, -9, 0, 0}, {-1, 9, 6, 7}}, {-1, 0, 6, 7}));
  using Long = std::array<int32_t, 4>;
  EXPECT_TRUE(folds_to<Long>(RF_I64_I32, RF_MAXLOC, {{5, 1, 2, -9}, {5, 1, -1, 9}}, {5, 1, -1, 0}));
}

TEST(Reference, KnowsTheLandmarksOfEachNarrowFloat) {
  struct Landmark {
    rf_dtype dtype;
    uint16_t code;
    double value;
  };
  const std::vector<Landmark> landmarks{
      {RF_F16, 0x0001, 0x1p-24},   {RF_F16, 0x0400, 0x1p-14},     {RF_F16, 0xC100, -2.5},
      {RF_F16, 0x7BFF, 65504},     {RF_F16, 0xFC00, -kInfinity},  {RF_BF16, 0x0001, 0x1p-133},
      {RF_BF16, 0x4049, 3.140625}, {RF_BF16, 0x7F7F, 0x1.FEp127}, {RF_F8E5M2, 0x01, 0x1p-16},
      {RF_F8E5M2, 0x3D, 1.25},     {RF_F8E5M2, 0x7B, 57344},      {RF_F8E5M2, 0x7C, kInfinity},
      {RF_F8E4M3FN, 0x01, 0x1p-9}, {RF_F8E4M3FN, 0x78, 256},      {RF_F8E4M3FN, 0xFE, -448},
      {RF_I16, 0x8000, -32768},    {RF_U16, 0x8000, 32768},       {RF_BOOL, 1, 1}};
  for (const Landmark& landmark : landmarks) {
    const auto code = std::bit_cast<std::array<std::byte, 2>>(landmark.code);
    std::array<std::byte, 2> stored{};
    reference::store(landmark.dtype, landmark.value, stored.data());
    EXPECT_EQ(stored, code) << landmark.value;
    EXPECT_EQ(reference::load(landmark.dtype, code.data()), landmark.value);
  }
}

TEST(Reference, RefusesWhatIsNotDefined) {
  std::array<std::byte, 8> element{};
  const std::array<const std::byte*, 1> inputs{element.data()};
  EXPECT_THROW(reference::fold(RF_F32, RF_BAND, inputs, element.data(), 1), Error);
  EXPECT_THROW(reference::fold(RF_F32, RF_SUM, {}, element.data(), 1), Error);
  EXPECT_THROW(reference::fold(RF_F32, RF_PREMUL_SUM, inputs, element.data(), 1), Error);
  EXPECT_THROW(reference::store(RF_COMPLEX64, 1, element.data()), Error);
}

}  // namespace
}  // namespace rf::kernels::test
