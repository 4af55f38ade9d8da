// What the command accepts, and what a rank finds when it starts.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "run/cores.hpp"
#include "tools/shell.hpp"

namespace rf::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::UnorderedElementsAre;
using tools::divide_cores;
using Shares = std::vector<tools::Processors>;

TEST(RunStart, EachRankLearnsItsPlaceEvenInsideAnotherJob) {
  const Outcome run = run_script(R"sh(KEPT=yes RANKFOLD_RANK=7 RANKFOLD_WORLD_SIZE=9 \
    rankfold run -n 3 -- sh -c 'echo $RANKFOLD_RANK/$RANKFOLD_WORLD_SIZE $KEPT')sh");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(lines_of(run.output), UnorderedElementsAre("0/3 yes", "1/3 yes", "2/3 yes"));
  EXPECT_EQ(run.errors, "");
}

TEST(RunStart, ArgumentsArriveUnchangedWithOrWithoutDashes) {
  for (const std::string dashes : {"--", ""}) {
    const Outcome run =
        run_script("rankfold run -n 1 " + dashes +
                   " printf '<%s>' '[a,b]' '' -n 3 -- --help info ++ '{}' %% 'x y'");
    EXPECT_EQ(run.output, "<[a,b]><><-n><3><--><--help><info><++><{}><%%><x y>") << run.errors;
  }
}

TEST(RunStart, BadCommandLinesNameTheirFault) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"run -- true", "--ranks is required"},
      {"run -n 2", "PROGRAM is required"},
      {"run -n 2 --", "PROGRAM is required"},
      {"run -n 0 -- true", "1 to 1024"},
      {"run -n 1025 -- true", "1 to 1024"},
      {"run -n two -- true", "two"},
      {"run -n 2 --keep-gong -- true", "unknown argument '--keep-gong'"},
      {"run -n 2 --kill-after -1 -- true", "--kill-after is -1"},
      {"runn", "unknown argument 'runn'"},
      {"", "Usage"}};
  for (const auto& [arguments, fault] : cases) {
    const Outcome run = run_script("rankfold " + arguments);
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_THAT(run.errors, HasSubstr(fault)) << arguments;
  }
}

TEST(RunStart, AProgramThatCannotStartIsReportedOnce) {
  const Outcome missing = run_script("rankfold run -n 8 --keep-going -- no-such-program");
  EXPECT_EQ(missing.status, 127);
  EXPECT_EQ(missing.errors,
            "rankfold run: cannot run 'no-such-program': No such file or directory\n");

  const Outcome forbidden = run_script("rankfold run -n 8 -- /dev/null");
  EXPECT_EQ(forbidden.status, 126);
  EXPECT_EQ(forbidden.errors, "rankfold run: cannot run '/dev/null': Permission denied\n");
}

TEST(RunStart, OnlyRankZeroReadsStandardInput) {
  const Outcome run = run_script("seq 3 | rankfold run -n 3 --tag-output -- wc -l");
  EXPECT_THAT(lines_of(run.output), UnorderedElementsAre("[0] 3", "[1] 0", "[2] 0"));
}

TEST(RunStart, RanksInheritTheCallersSignalsAndDescriptorsAndNoOthers) {
  for (const std::string probe :
       {"grep -E '^Sig(Blk|Ign)' /proc/self/status", "ls /proc/self/fd"}) {
    const std::string caller = "exec 7</dev/null; exec env --ignore-signal=HUP,CHLD ";
    const std::string alone = run_script(caller + probe).output;
    const Outcome run = run_script(caller + "rankfold run -n 2 -- " + probe);
    EXPECT_EQ(run.status, 0);
    EXPECT_THAT(alone, Not(IsEmpty()));
    EXPECT_THAT(lines_of(run.output), testing::UnorderedElementsAreArray(lines_of(alone + alone)));
  }
}

TEST(RunStart, TheMostRanksFitUnderTheUsualDescriptorLimit) {
  const Outcome run = run_script("ulimit -Sn 1024; rankfold run -n 1024 -- sh -c 'ulimit -Sn'");
  EXPECT_EQ(run.status, 0) << run.errors;
  EXPECT_THAT(lines_of(run.output), AllOf(SizeIs(1024), Each("1024")));
}

TEST(RunStart, ATooLowHardLimitIsNamed) {
  const Outcome run = run_script("ulimit -n 64; rankfold run -n 100 -- echo started");
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(run.output, "");
  EXPECT_THAT(run.errors, HasSubstr("the hard limit (ulimit -Hn) is 64"));
}

// Each rank's affinity mask.
std::vector<std::string> masks_of(size_t ranks, const std::string& flags) {
  return lines_of(run_script("rankfold run -n " + std::to_string(ranks) + flags +
                             " -- grep Cpus_allowed_list /proc/self/status")
                      .output);
}

TEST(Pinning, RanksArePinnedOnlyIfEachCanHaveAProcessor) {
  const size_t processors = tools::count_processors(tools::usable_cores());
  const std::string all =
      lines_of(run_script("grep Cpus_allowed_list /proc/self/status").output)[0];

  const std::vector<std::string> pinned = masks_of(processors, "");
  EXPECT_THAT(pinned, Each(testing::MatchesRegex("Cpus_allowed_list:\t[0-9]+")));
  EXPECT_THAT(std::set(pinned.begin(), pinned.end()), SizeIs(processors));

  EXPECT_THAT(masks_of(1, ""), ElementsAre(all));
  EXPECT_THAT(masks_of(processors + 1, ""), AllOf(SizeIs(processors + 1), Each(all)));
  EXPECT_THAT(masks_of(processors, " --no-pin"), AllOf(SizeIs(processors), Each(all)));
}

TEST(Pinning, RanksStayWithinTheCallersMask) {
  const std::string last = std::to_string(tools::usable_cores().back().back());
  const Outcome run = run_script("taskset -c " + last +
                                 " rankfold run -n 1 -- grep Cpus_allowed_list /proc/self/status");
  EXPECT_EQ(run.output, "Cpus_allowed_list:\t" + last + "\n");
}

TEST(Pinning, WholeCoresComeBeforeSiblingThreads) {
  const Shares cores = {{0, 4}, {1, 5}, {2, 6}, {3, 7}};
  EXPECT_EQ(divide_cores(cores, 2), (Shares{{0, 4, 1, 5}, {2, 6, 3, 7}}));
  EXPECT_EQ(divide_cores(cores, 3), (Shares{{0, 4}, {1, 5}, {2, 6, 3, 7}}));
  EXPECT_EQ(divide_cores(cores, 4), cores);
  EXPECT_EQ(divide_cores(cores, 5), (Shares{{0}, {4}, {1, 5}, {2, 6}, {3, 7}}));
  EXPECT_THAT(divide_cores(cores, 8), AllOf(SizeIs(8), Each(SizeIs(1))));
  EXPECT_THAT(divide_cores(cores, 9), IsEmpty());
}

TEST(Pinning, ACoreWithOneThreadIsNeverShared) {
  const Shares cores = {{0}, {1, 2, 3, 4}, {5}};
  EXPECT_EQ(divide_cores(cores, 5), (Shares{{0}, {1}, {2}, {3, 4}, {5}}));
}

}  // namespace
}  // namespace rf::test
