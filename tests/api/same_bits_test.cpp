// The promise of the same bits, checked against values that were worked out by hand.
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cstring>
#include <limits>
#include <vector>

#include "api/support/effort.hpp"
#include "api/support/expect.hpp"
#include "api/support/ranks.hpp"
#include "kernels/reference_fold.hpp"

namespace rf::test {
namespace {

using Bytes = std::vector<std::byte>;

Bytes repeated(rf_dtype dtype, double value, size_t count) {
  Bytes bytes(count * rf_dtype_size(dtype));
  kernels::reference::store(dtype, value, bytes.data());
  for (size_t done = rf_dtype_size(dtype); done < bytes.size(); done *= 2) {
    std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
  }
  return bytes;
}

struct Example {
  const char* name;
  rf_dtype dtype;
  rf_op op;
  std::vector<double> inputs;
  double result;
};

std::vector<Example> examples() {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return {
      {"F32AddsInPairs", RF_F32, RF_SUM, {1e8, 1, -1e8, 1}, 0},
      {"Bf16RoundsOnce", RF_BF16, RF_SUM, {256, 1, 1}, 258},
      {"F16AvgDoesNotOverflow", RF_F16, RF_AVG, {60000, 60000}, 60000},
      {"I8AvgDoesNotWrap", RF_I8, RF_AVG, {100, 100}, 100},
      {"I32AvgTruncatesTowardZero", RF_I32, RF_AVG, {-3, 0}, -1},
      {"SevenRanksSplitAsFourAndThree", RF_F32, RF_SUM, {1, 0, 0, 2, 1e8, 1, -1e8}, 3},
      {"I8SumWraps", RF_I8, RF_SUM, {100, 100}, -56},
      {"Fp8Saturates", RF_F8E4M3FN, RF_SUM, {448, 448}, 448},
      {"NegativeZeroIsTheLesser", RF_F64, RF_MIN, {0.0, -0.0, 0.0}, -0.0},
      {"MaxPropagatesNanAsPositive", RF_F32, RF_MAX, {1, -kNan, 2}, kNan},
      {"MaxnumSkipsNan", RF_F32, RF_MAXNUM, {1, kNan, 2}, 2},
      {"NewNanIsPositive", RF_F32, RF_SUM, {kInfinity, -kInfinity}, kNan},
  };
}

void expect_example(const Rank& self, const Example& example, const Call& call, size_t offset) {
  const size_t blocks = call.send_blocks(self.rank, self.size);
  const Bytes input = repeated(call.dtype, example.inputs[self.rank], call.count * blocks);
  const Bytes expected = repeated(call.dtype, example.result, call.count);
  Bytes send(offset + input.size());
  std::memcpy(&send[offset], input.data(), input.size());
  Bytes recv(offset + expected.size());
  std::memset(recv.data(), 1, recv.size());
  if (!expect_ok(invoke(self.comm, call, &send[offset], &recv[offset]))) return;
  if (call.recv_blocks(self.rank, self.size) == 0) return;
  if (call.function == kScan && self.rank != self.size - 1) return;
  EXPECT_EQ(std::memcmp(&recv[offset], expected.data(), expected.size()), 0)
      << describe(call) << " at offset " << offset << " begins with "
      << kernels::reference::load(call.dtype, &recv[offset]);
}

using ExampleRow = testing::TestWithParam<Example>;
INSTANTIATE_TEST_SUITE_P(, ExampleRow, testing::ValuesIn(examples()),
                         [](const auto& test) { return test.param.name; });

TEST_P(ExampleRow, HoldsAtEveryOffsetAndSize) {
  const Example& example = GetParam();
  const int size = static_cast<int>(example.inputs.size());
  for (const char* algorithm : kAlgorithms) {
    run_ranks(size, with_settings(algorithm, nullptr), [&](Rank& self) {
      for (const Function function : {kAllReduce, kReduce, kReduceScatter, kScan}) {
        Call call{function, 0, example.dtype, example.op, size - 1};
        for (size_t offset = 0; offset < 64; offset += kSanitized ? 9 : 1) {
          call.count = 1 + (offset * offset);
          expect_example(self, example, call, offset);
        }
        call.count = less_if_sanitized(70000) + 1;
        expect_example(self, example, call, 1);
      }
    });
  }
}

// Unlike the oracle's data, this has no period.
std::vector<float> noise(int rank, size_t count) {
  Random random(rank);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(static_cast<int32_t>(random.next())) / 7;
  return values;
}

TEST(SameBits, AllReduceReduceAndReduceScatterAgree) {
  constexpr int kRanks = 7;
  constexpr size_t kBlock = 10007;
  constexpr size_t kCount = kRanks * kBlock;
  std::array<std::vector<float>, kRanks> x;
  for (int rank = 0; rank < kRanks; ++rank) x.at(rank) = noise(rank, kCount);
  std::vector<float> sum(kCount);
  for (size_t i = 0; i < kCount; ++i) {
    sum[i] = ((x[0][i] + x[1][i]) + (x[2][i] + x[3][i])) + ((x[4][i] + x[5][i]) + x[6][i]);
  }
  for (const auto& [algorithm, protocol] : varied_settings()) {
    run_ranks(kRanks, with_settings(algorithm, protocol), [&](Rank& self) {
      for (const Call& call :
           {Call{kAllReduce, kCount}, Call{kAllReduce, 5}, Call{kReduce, kCount, RF_F32, RF_SUM, 3},
            Call{kReduceScatter, kBlock}}) {
        std::vector<float> recv(call.count);
        expect_ok(invoke(self.comm, call, x.at(self.rank).data(), recv.data()));
        if (call.recv_blocks(self.rank, kRanks) == 0) continue;
        const size_t first = call.function == kReduceScatter ? self.rank * kBlock : 0;
        EXPECT_TRUE(std::equal(recv.begin(), recv.end(), &sum[first]))
            << describe(call) << " with " << algorithm << " and " << protocol;
      }
    });
  }
}

// The premul_sum of one input value and one scale for each rank.
void expect_scaled_sum(const Rank& self, rf_dtype dtype, double input, rf_dtype scale_dtype,
                       double scale, double result) {
  const Bytes scale_bytes = repeated(scale_dtype, scale, 1);
  rf_call_options options{};
  options.struct_size = sizeof options;
  options.scale = scale_bytes.data();
  options.scale_dtype = scale_dtype;
  for (const size_t count : {1, 50021}) {
    Bytes data = repeated(dtype, input, count);
    expect_ok(
        rf_all_reduce(self.comm, data.data(), data.data(), count, dtype, RF_PREMUL_SUM, &options));
    EXPECT_TRUE(data == repeated(dtype, result, count))
        << rf_dtype_name(dtype) << " scaled by " << rf_dtype_name(scale_dtype) << " gave "
        << kernels::reference::load(dtype, data.data());
  }
}

TEST(PremulSum, EachRankHasItsOwnScaleOfItsOwnType) {
  run_ranks(3, [](Rank& self) {
    const double input = self.rank + 1;
    const auto pick = [&](auto... values) { return std::array{values...}.at(self.rank); };
    expect_scaled_sum(self, RF_F32, input, pick(RF_F64, RF_I8, RF_BF16), pick(0.5, -3.0, 8.0),
                      18.5);
    expect_scaled_sum(self, RF_I16, input, pick(RF_I64, RF_I8, RF_U8), pick(1000.0, -3.0, 200.0),
                      1594);
  });
}

TEST(PremulSum, NarrowFloatsAreScaledInF32) {
  // Either product alone would overflow f16.
  run_ranks(2, [](Rank& self) {
    expect_scaled_sum(self, RF_F16, 60000, RF_F32, self.rank == 0 ? 2.5 : -2, 30000);
  });
}

TEST(PremulSum, WorldOfOneScalesToo) {
  run_ranks(1, [](Rank& self) { expect_scaled_sum(self, RF_BF16, 3, RF_F32, 0.5, 1.5); });
}

void flush_subnormals_to_zero() {
#ifdef __x86_64__
  constexpr unsigned kFlushInputsAndResults = 0x8040;
  _mm_setcsr(_mm_getcsr() | kFlushInputsAndResults);
#elif defined(__aarch64__)
  constexpr uint64_t kFlushToZero = 1U << 24U;
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  asm volatile("msr fpcr, %0" : : "r"(mode | kFlushToZero));
#endif
}

bool subnormals_are_flushed() {
  const volatile float tiny = std::numeric_limits<float>::denorm_min();
  const volatile float sum = tiny + tiny;
  return std::bit_cast<uint32_t>(float{sum}) == 0;
}

// The values are the bits of floats, which this thread's mode cannot disturb.
void expect_f32_bits(const Rank& self, rf_op op, uint32_t input, uint32_t result,
                     const rf_call_options* options = nullptr) {
  for (const size_t count : {1, 50021}) {
    std::vector<uint32_t> data(count, input);
    expect_ok(rf_all_reduce(self.comm, data.data(), data.data(), count, RF_F32, op, options));
    EXPECT_TRUE(data == std::vector<uint32_t>(count, result)) << rf_op_name(op) << ": " << data[0];
  }
}

TEST(FloatMode, FlushToZeroChangesNoResultAndStaysOn) {
  for (const int size : {1, 3}) {
    run_ranks(size, [](Rank& self) {
      flush_subnormals_to_zero();
      if (!subnormals_are_flushed()) GTEST_SKIP() << "this processor has no such mode";
      expect_f32_bits(self, RF_SUM, 5, 5 * self.size);
      expect_f32_bits(self, RF_MAX, 5 + self.rank, 4 + self.size);
      constexpr double kSubnormalAsF32 = 0x1p-148;
      rf_call_options options{};
      options.struct_size = sizeof options;
      options.scale = &kSubnormalAsF32;
      options.scale_dtype = RF_F64;
      expect_f32_bits(self, RF_PREMUL_SUM, std::bit_cast<uint32_t>(1.0F), 2 * self.size, &options);
      EXPECT_TRUE(subnormals_are_flushed());
    });
  }
}

TEST(FloatMode, RoundingModeChangesNoResultAndStaysOn) {
  run_ranks(2, [](Rank& self) {
    ASSERT_EQ(std::fesetround(FE_UPWARD), 0);
    expect_f32_bits(self, RF_SUM, std::bit_cast<uint32_t>(self.rank == 0 ? 1e8F : 1.0F),
                    std::bit_cast<uint32_t>(1e8F));
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
  });
}

}  // namespace
}  // namespace rf::test
