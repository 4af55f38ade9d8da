// Every value of the 8- and 16-bit types, and every place where their rounding changes.
#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "kernels/harness.hpp"
#include "kernels/reference_fold.hpp"

namespace rf::kernels::test {
namespace {

std::vector<uint16_t> all_16_bit_codes() {
  std::vector<uint16_t> codes(1 << 16);
  std::iota(codes.begin(), codes.end(), 0);
  return codes;
}

Scale scale_of(rf_dtype dtype, float factor) {
  if (find_dtype(dtype)->type_class == TypeClass::kFloat) return make_scale(dtype, &factor, RF_F32);
  const auto whole = std::bit_cast<int32_t>(factor);
  return make_scale(dtype, &whole, RF_I32);
}

double value_of(rf_dtype dtype, uint32_t code) {
  return reference::load(dtype, std::as_bytes(std::span(&code, 1)).data());
}

uint32_t code_of(rf_dtype dtype, double value) {
  uint32_t code = 0;
  reference::store(dtype, value, std::as_writable_bytes(std::span(&code, 1)).data());
  return code;
}

using EightBit = testing::TestWithParam<rf_dtype>;

TEST_P(EightBit, EveryPairMatchesTheReference) {
  std::vector<Buffer> inputs(2);
  for (const uint16_t pair : all_16_bit_codes()) {
    inputs[0].push_back(static_cast<std::byte>(pair));
    inputs[1].push_back(static_cast<std::byte>(pair >> 8));
  }
  for (const rf_op op : ops_of(GetParam())) {
    Problem problem{GetParam(), op, inputs};
    if (op == RF_PREMUL_SUM)
      problem.scales = {scale_of(GetParam(), 0.3F), scale_of(GetParam(), -1.7F)};
    EXPECT_TRUE(matches_reference(problem));
  }
}

INSTANTIATE_TEST_SUITE_P(Types, EightBit,
                         testing::Values(RF_I8, RF_U8, RF_BOOL, RF_F8E4M3FN, RF_F8E5M2),
                         dtype_name);

using SixteenBit = testing::TestWithParam<rf_dtype>;

TEST_P(SixteenBit, EveryValueMatchesTheReferenceAloneAndWithOthers) {
  for (const rf_op op : ops_of(GetParam())) {
    for (const size_t input_count : {1, 2, 3}) {
      for (const Values others : {Values::kOrdinary, Values::kSpecial}) {
        Problem problem = random_problem(GetParam(), op, input_count, 1 << 16, others);
        problem.inputs[0] = bytes_of(all_16_bit_codes());
        ASSERT_TRUE(matches_reference(problem));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Types, SixteenBit, testing::Values(RF_I16, RF_U16, RF_F16, RF_BF16),
                         dtype_name);

// The expected codes here follow from the order of the codes alone.
class NarrowFloat : public testing::TestWithParam<rf_dtype> {
 protected:
  static size_t size() { return find_dtype(GetParam())->size; }
  static uint32_t sign_bit() { return 1U << ((8 * size()) - 1); }

  // Scaling 1 and -1 puts any f32 in front of the rounding, in even and in odd lanes.
  static testing::AssertionResult rounds_to(float value, uint32_t code) {
    const uint32_t one = code_of(GetParam(), 1);
    Problem problem{GetParam(), RF_PREMUL_SUM, {Buffer(4 * size())}, {scale_of(GetParam(), value)}};
    Buffer expected(4 * size());
    for (size_t i = 0; i < 4; ++i) {
      const uint32_t sign = i < 2 ? 0 : sign_bit();
      const std::array codes{one | sign, code | sign};
      std::memcpy(&problem.inputs[0][i * size()], codes.data(), size());
      std::memcpy(&expected[i * size()], &codes[1], size());
    }
    if (auto result = same_bits(problem, expected, reference_result(problem).data()); !result) {
      return result << " (reference) times " << value;
    }
    if (auto result = every_target_gives(problem, expected); !result)
      return result << " times " << value;
    return testing::AssertionSuccess();
  }
};

TEST_P(NarrowFloat, RoundsToNearestEvenAtEveryBoundary) {
  const bool saturates = size() == 1;
  double gap = 0;
  for (uint32_t code = 0; std::isfinite(value_of(GetParam(), code)); ++code) {
    const double value = value_of(GetParam(), code);
    const bool is_last = !std::isfinite(value_of(GetParam(), code + 1));
    if (!is_last) gap = value_of(GetParam(), code + 1) - value;
    ASSERT_GT(gap, 0);
    const auto tie = static_cast<float>(value + (gap / 2));
    const uint32_t next = is_last && saturates ? code : code + 1;
    ASSERT_TRUE(rounds_to(static_cast<float>(value), code));
    ASSERT_TRUE(rounds_to(std::nextafter(tie, 0.0F), code));
    ASSERT_TRUE(rounds_to(tie, code % 2 == 0 ? code : next));
    ASSERT_TRUE(rounds_to(std::nextafter(tie, INFINITY), next));
  }
}

TEST_P(NarrowFloat, RoundsEveryBinadeOfF32AsTheReferenceDoes) {
  // A NaN factor with a full payload would carry into the sign if it were rounded as a number.
  for (uint32_t exponent = 0; exponent < 256; ++exponent) {
    for (const uint32_t fraction : {0x000000, 0x000001, 0x400000, 0x7FFFFF}) {
      Problem problem = random_problem(GetParam(), RF_PREMUL_SUM, 1, 64, Values::kOrdinary);
      problem.scales = {scale_of(GetParam(), std::bit_cast<float>((exponent << 23) | fraction))};
      ASSERT_TRUE(matches_reference(problem));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Types, NarrowFloat,
                         testing::Values(RF_F16, RF_BF16, RF_F8E4M3FN, RF_F8E5M2), dtype_name);

}  // namespace
}  // namespace rf::kernels::test
