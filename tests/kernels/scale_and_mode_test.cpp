// make_scale, and independence from the caller's floating-point mode.
#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>

#include "base/error.hpp"
#include "kernels/float_mode.hpp"
#include "kernels/harness.hpp"
#include "kernels/reference_fold.hpp"

namespace rf::kernels::test {
namespace {

template <typename Factor, typename Value>
Factor factor_for(rf_dtype dtype, Value value, rf_dtype value_dtype) {
  Factor factor{};
  std::memcpy(&factor, make_scale(dtype, &value, value_dtype).bytes.data(), sizeof factor);
  return factor;
}

TEST(MakeScale, RoundsOnce) {
  // Just above a tie between two f32 values, and exactly on it once rounded to f64.
  constexpr int64_t kAboveTie = (int64_t{1} << 60) + (int64_t{1} << 36) + 1;
  EXPECT_EQ(factor_for<float>(RF_F32, kAboveTie, RF_I64), 0x1p60F + 0x1p37F);
  EXPECT_EQ(factor_for<float>(RF_BF16, 0.1, RF_F64), 0.1F);
  EXPECT_EQ(factor_for<float>(RF_F8E5M2, UINT64_MAX, RF_U64), 0x1p64F);
  EXPECT_EQ(factor_for<double>(RF_F64, 0.1, RF_F64), 0.1);
  EXPECT_EQ(factor_for<double>(RF_F64, 0.1F, RF_F32), double{0.1F});
}

TEST(MakeScale, ExtendsIntegersByTheirOwnSign) {
  EXPECT_EQ(factor_for<int64_t>(RF_U64, int8_t{-2}, RF_I8), -2);
  EXPECT_EQ(factor_for<int64_t>(RF_I64, uint8_t{254}, RF_U8), 254);
  EXPECT_EQ(factor_for<int64_t>(RF_I64, -2, RF_I32), -2);
  EXPECT_EQ(factor_for<int64_t>(RF_I64, UINT32_MAX, RF_U32), UINT32_MAX);
  EXPECT_EQ(factor_for<int64_t>(RF_I64, INT64_MAX, RF_I64), INT64_MAX);
}

TEST(MakeScale, ReadsEveryValueOfTheNarrowTypes) {
  for (const rf_dtype dtype : {RF_I16, RF_U16, RF_F16, RF_BF16, RF_F8E4M3FN, RF_F8E5M2}) {
    for (uint32_t code = 0; code < 1U << (8 * find_dtype(dtype)->size); ++code) {
      const double expected = reference::load(dtype, std::as_bytes(std::span(&code, 1)).data());
      const auto actual = factor_for<double>(RF_F64, code, dtype);
      ASSERT_TRUE(std::isnan(expected)
                      ? std::isnan(actual)
                      : std::bit_cast<uint64_t>(actual) == std::bit_cast<uint64_t>(expected))
          << find_dtype(dtype)->name << " code " << code;
    }
  }
}

TEST(MakeScale, NamesTypesThatDoNotGoTogether) {
  const std::array<std::byte, 16> value{};
  const auto refusal = [&](rf_dtype dtype, rf_dtype value_dtype) -> std::string {
    try {
      (void)make_scale(dtype, value.data(), value_dtype);
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), RF_ERROR_INVALID_ARGUMENT);
      return error.what();
    }
    return "accepted";
  };
  EXPECT_EQ(refusal(RF_I32, RF_F32), "i32 data cannot take a scale of type f32");
  EXPECT_EQ(refusal(RF_F32, RF_COMPLEX64), "f32 data cannot take a scale of type complex64");
  EXPECT_EQ(refusal(RF_BOOL, RF_I8), "bool data cannot take a scale of type i8");
  EXPECT_EQ(refusal(RF_F32, 99), "the scale's dtype 99 is not a type");
  EXPECT_EQ(refusal(0, RF_F32), "dtype 0 is not a type");
}

#if defined(__x86_64__) || defined(__aarch64__)

// Rounds upward and flushes subnormals to zero for its lifetime.
class UnusualFloatMode {
 public:
  UnusualFloatMode() {
    std::fegetenv(&saved_);
    std::fesetround(FE_UPWARD);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | 0x8040);
#else
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    asm volatile("msr fpcr, %0" : : "r"(mode | (1U << 24)));
#endif
  }
  UnusualFloatMode(const UnusualFloatMode&) = delete;
  UnusualFloatMode& operator=(const UnusualFloatMode&) = delete;
  ~UnusualFloatMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

bool flushes_subnormals() {
  const volatile float tiny = 0x1p-140F;
  const volatile float doubled = tiny * 2;
  return std::bit_cast<uint32_t>(float{doubled}) == 0;
}

TEST(FloatMode, IsDefaultInsideAndRestoredAfterwards) {
  const UnusualFloatMode unusual;
  ASSERT_TRUE(flushes_subnormals());
  {
    const DefaultFloatMode standard;
    EXPECT_FALSE(flushes_subnormals());
  }
  EXPECT_TRUE(flushes_subnormals());
}

TEST(FloatMode, DoesNotChangeAnyFold) {
  for (const rf_dtype dtype : reducible_dtypes()) {
    for (const rf_op op : ops_of(dtype)) {
      const Problem problem = random_problem(dtype, op, 3, 1000, Values::kSpecial);
      const Buffer expected = reference_result(problem);
      const UnusualFloatMode unusual;
      ASSERT_TRUE(every_target_gives(problem, expected));
      ASSERT_TRUE(same_bits(problem, expected, reference_result(problem).data()));
    }
  }
}

TEST(FloatMode, DoesNotChangeAScale) {
  const UnusualFloatMode unusual;
  EXPECT_EQ(factor_for<uint32_t>(RF_F32, 0x1p-149, RF_F64), 1U);
  EXPECT_EQ(factor_for<float>(RF_F32, (1 << 24) + 1, RF_I32), 0x1p24F);
}

#endif

}  // namespace
}  // namespace rf::kernels::test
