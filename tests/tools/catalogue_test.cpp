// `rankfold explain` for collectives, and `rankfold verify`.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tools/usage.hpp"

namespace rf::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

TEST(Explain, ListsTheCandidatesByCostAndTheCheapestWins) {
  const std::vector<std::string> lines =
      lines_of(output_of("rankfold explain all_reduce -n 8 --cores 8 --bytes 1M"));
  ASSERT_GT(lines.size(), 10U);
  EXPECT_EQ(lines[0], "all_reduce(count=262144, f32, sum), 1048576 bytes, 8 ranks on 8 cores");
  std::vector<double> costs;
  size_t line = 3;
  for (; lines.at(line).find(" - ") == std::string::npos; ++line) {
    costs.push_back(std::stod(lines[line].substr(lines[line].find(' '))));
  }
  ASSERT_GE(costs.size(), 4U);
  EXPECT_TRUE(std::ranges::is_sorted(costs) && costs.front() < costs.back());
  EXPECT_THAT(lines[line], ContainsRegex("^ring .*only if relaxed"));
  EXPECT_THAT(lines, testing::Contains("winner: " + lines[3].substr(0, lines[3].find(' ')) +
                                       " (cheapest)"));
}

TEST(Explain, ShowsTheStepsOfOneRank) {
  const std::string command = "rankfold explain reduce -n 3 --bytes 64 -r 1 --algorithm one_shot";
  EXPECT_THAT(output_of(command), HasSubstr("send 64 bytes: input -> rank 1\n"));
  EXPECT_THAT(output_of(command + " --rank 1"),
              HasSubstr("fold 64 bytes: rank 0 | input | rank 2 -> output\n"));
  EXPECT_THAT(output_of(command + " --json"),
              ContainsRegex(R"("winner": "one_shot",\s*"reason": "forced".*"text": "send 64)"));
}

TEST(Explain, FollowsTheUsersWishes) {
  EXPECT_THAT(output_of("RANKFOLD_ALGORITHM=^one_shot rankfold explain gather -n 4"),
              ContainsRegex("one_shot +- +it is excluded"));
  for (const std::string flags : {"ring -d i32", "ring -o max", "ring,relaxed"}) {
    EXPECT_THAT(output_of("rankfold explain all_reduce -n 4 --algorithm " + flags),
                HasSubstr("winner: ring (forced)"));
  }
  // A forced algorithm that cannot serve leaves the call to the others.
  EXPECT_THAT(output_of("rankfold explain reduce_scatter -n 1024 -d complex128 --protocol ll "
                        "--algorithm halving_doubling"),
              ContainsRegex("halving_doubling +- .*too large.*winner: [a-z_]+ .cheapest"));
}

TEST(Explain, NamesTheAlgorithmThatAJobRuns) {
  for (const std::string call : {"all_reduce 8", "all_reduce 256K", "reduce_scatter 96K"}) {
    const std::vector<std::string> lines = lines_of(output_of("set -- " + call + R"(
      rankfold explain $1 -n 3 --bytes $2 | sed -n 's/^winner: \([a-z_]*\).*/\1/p'
      folder=$(mktemp -d); trap 'rm -r $folder' EXIT
      RANKFOLD_TRACE=$folder/trace rankfold bench $1 -n 3 --sizes $2 --iters 1 -w 0 -c >/dev/null
      grep -oh "\"$1([^\"]*\",\"algorithm\":\"[a-z_]*" $folder/* | sed 's/.*"//' | sort -u)"));
    ASSERT_EQ(lines.size(), 2U) << call;
    EXPECT_EQ(lines[0], lines[1]) << call;
  }
}

TEST(Explain, TakesAPlacement) {
  const std::string command = "rankfold explain all_reduce --bytes 64 --algorithm host_tree ";
  EXPECT_THAT(output_of(command + "--hosts 3+5 --rank 4"),
              ContainsRegex("8 ranks on 8 cores of 2 hosts.*input \\| ranks 5.* -> rank 0\n"));
  // Integers let rank 3 fold all of its host.
  EXPECT_THAT(output_of(command + "--hosts 3+5 --rank 4 -d i32"), HasSubstr("input -> rank 3\n"));
  EXPECT_THAT(output_of(command + "--hosts 2 -n 6 --rank 4 -d i32"),
              HasSubstr("input -> rank 0\n"));
  EXPECT_THAT(output_of(command + "-n 4"), ContainsRegex("host_tree +- +all ranks share one host"));
}

TEST(Explain, TabulatesEverLargerJobs) {
  const std::string command =
      "rankfold explain all_reduce --bytes 1000 --algorithm host_tree --scale 8 -n 64";
  EXPECT_THAT(lines_of(output_of(command)),
              testing::ElementsAre(StartsWith("Modelled"), "", StartsWith("ranks"),
                                   ContainsRegex("^ +16 +2 +host_tree .* 2000 +1000 +1 .* yes$"),
                                   ContainsRegex("^ +64 +8 +host_tree .* 14000 +3000 +3 .* yes$")));
  EXPECT_THAT(output_of(command + " --json"), HasSubstr(R"("bytes_between_hosts": 14000,)"));
}

TEST(Explain, RefusesBadQuestions) {
  expect_usage_errors("rankfold explain ",
                      {{"allreduce", "choose from all_reduce, "},
                       {"-n 2", "collective is required"},
                       {"all_reduce -n 1025", "--ranks"},
                       {"all_reduce --hosts 3+", "--hosts is '3+'"},
                       {"all_reduce --hosts 3+5 -n 9", "has 8 ranks, but -n is 9"},
                       {"all_reduce --hosts 4 -n 3", "needs more than 3 ranks"},
                       {"all_reduce --hosts 200x8", "more than 1024 ranks"},
                       {"all_reduce --scale 8 -n 8", "needs two hosts of 8"},
                       {"all_reduce --bytes 1.5M", "'1.5M' is not a size"},
                       {"all_reduce --bytes 8000000000G", "too large"},
                       {"all_reduce -d f32 -o band", "-o band is not defined on -d f32"},
                       {"reduce -n 2 -r 2", "--root is 2"},
                       {"barrier -n 2 --rank 2", "--rank is 2"},
                       {"all_reduce -n 4 --algorithm ring", "canonical order"},
                       {"permute --algorithm ^one_shot", "excludes every one"}});
}

TEST(Verify, ProvesWhatIsAskedFor) {
  EXPECT_THAT(lines_of(output_of("rankfold verify all_reduce barrier -n 2-3,40 --algorithm "
                                 "ring,dissemination")),
              testing::ElementsAre(
                  ContainsRegex("^ring +all_reduce +2[0-9] calls proven, in a rotated order$"),
                  StartsWith("dissemination"), "0 of 2 entries have a flaw"));
  EXPECT_THAT(output_of("rankfold verify all_gather --algorithm host_slices --hosts 3+5,2 -n 6"),
              ContainsRegex("^host_slices +all_gather +18 calls proven"));
  expect_usage_errors("rankfold verify ", {{"-n 0", "'0' is neither"},
                                           {"--hosts 0x2", "--hosts is '0x2'"},
                                           {"-n 9-3", "'9-3' is neither"},
                                           {"-n 1-1025", "within 1-1024"},
                                           {"sort", "choose from all_reduce"},
                                           {"--algorithm best", "choose from one_shot"},
                                           {"scan --algorithm bruck", "does not serve scan"}});
}

}  // namespace
}  // namespace rf::test
