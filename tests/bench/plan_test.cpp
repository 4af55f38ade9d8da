#include "bench/plan.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "bench/parse.hpp"

namespace rf::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kRanks = 4;

std::vector<size_t> sizes_of(const Selection& selection) {
  std::vector<size_t> sizes;
  for (const Case& subject : plan_cases(selection, kRanks))
    sizes.push_back(size_of(subject, kRanks));
  return sizes;
}

std::string refusal(const Selection& selection, int ranks = kRanks) {
  try {
    return fmt::format("{} cases", plan_cases(selection, ranks).size());
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), RF_ERROR_INVALID_ARGUMENT);
    return error.what();
  }
}

TEST(BenchParse, ReadsSizesInPowersOf1024) {
  EXPECT_EQ(parse_size("0"), 0U);
  EXPECT_EQ(parse_size("8B"), 8U);
  EXPECT_EQ(parse_size("3k"), 3072U);
  EXPECT_EQ(parse_size("64MiB"), size_t{64} << 20);
  EXPECT_EQ(parse_size("5G"), size_t{5} << 30);
  for (const char* word :
       {"", "K", "-1", "1.5M", "1T", "1Ki", " 1", "17179869184G", "99999999999999999999"}) {
    EXPECT_THROW(std::ignore = parse_size(word), Error) << word;
  }
}

TEST(BenchParse, KnowsTheNamesOfNcclTests) {
  EXPECT_EQ(parse_dtype("half"), RF_F16);
  EXPECT_EQ(parse_dtype("bfloat16"), RF_BF16);
  EXPECT_EQ(parse_dtype("uint64"), RF_U64);
  EXPECT_EQ(parse_op("mulsum"), RF_PREMUL_SUM);
}

TEST(BenchPlan, AlwaysEndsWithTheLastSize) {
  EXPECT_THAT(sizes_of({.collective = "all_reduce", .max_bytes = "1000", .step_factor = 8}),
              ElementsAre(8, 64, 512, 1000));
  EXPECT_THAT(sizes_of({.collective = "reduce", .max_bytes = "28", .step_bytes = "8"}),
              ElementsAre(8, 16, 24, 28));
  EXPECT_THAT(sizes_of({.collective = "broadcast", .min_bytes = "0", .max_bytes = "8"}),
              ElementsAre(0, 4, 8));
}

TEST(BenchPlan, RoundsSizesToWholeBlocksAndMeasuresEachOnce) {
  for (const char* collective : {"all_gather", "reduce_scatter", "all_to_all"}) {
    const Selection selection{.collective = collective, .sizes = {"8", "16", "100"}};
    EXPECT_THAT(sizes_of(selection), ElementsAre(16, 96));
    EXPECT_EQ(plan_cases(selection, kRanks).back().count, 6U);
  }
  EXPECT_THAT(sizes_of({.collective = "barrier"}), ElementsAre(0));
}

TEST(BenchPlan, LeavesOutOpsThatATypeLacks) {
  const std::vector<Case> cases = plan_cases(
      {.collective = "reduce", .sizes = {"1K"}, .dtypes = {"complex64"}, .ops = {"all"}}, kRanks);
  EXPECT_THAT(cases,
              ElementsAre(testing::Field(&Case::op, RF_SUM), testing::Field(&Case::op, RF_PROD),
                          testing::Field(&Case::op, RF_AVG)));
}

TEST(BenchPlan, NamesTheFlagAtFault) {
  EXPECT_THAT(refusal({.collective = "sort"}), HasSubstr("'sort'; choose from all_reduce"));
  EXPECT_THAT(refusal({.collective = "reduce", .min_bytes = "x"}), HasSubstr("-b: 'x'"));
  EXPECT_THAT(refusal({.collective = "reduce", .min_bytes = "1G"}), HasSubstr("exceeds -e 64M"));
  EXPECT_THAT(refusal({.collective = "reduce", .max_bytes = "999999G"}), HasSubstr("too large"));
  EXPECT_THAT(refusal({.collective = "reduce", .step_factor = 1}), HasSubstr("-f must"));
  EXPECT_THAT(refusal({.collective = "reduce", .step_bytes = "0"}), HasSubstr("-i must"));
  EXPECT_THAT(refusal({.collective = "reduce", .step_bytes = "1"}), HasSubstr("-i gives more"));
  EXPECT_THAT(refusal({.collective = "reduce", .dtypes = {"f128"}}), HasSubstr("-d: unknown type"));
  EXPECT_THAT(refusal({.collective = "reduce", .ops = {"band"}}), HasSubstr("-o band is not"));
  EXPECT_THAT(refusal({.collective = "reduce", .root = "4"}), HasSubstr("-r: '4'"));
  EXPECT_THAT(refusal({.collective = "send_recv"}, 1), HasSubstr("at least 2 ranks"));
}

TEST(BenchCase, BusBandwidthFollowsNcclTests) {
  EXPECT_EQ(bus_factor(Collective::kAllReduce, kRanks), 1.5);
  EXPECT_EQ(bus_factor(Collective::kAllGather, kRanks), 0.75);
  EXPECT_EQ(bus_factor(Collective::kReduceScatter, kRanks), 0.75);
  EXPECT_EQ(bus_factor(Collective::kAllToAll, kRanks), 0.75);
  EXPECT_EQ(bus_factor(Collective::kBroadcast, kRanks), 1);
}

}  // namespace
}  // namespace rf::bench
