// How the ranks' output reaches the launcher's.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <map>

#include "tools/shell.hpp"

namespace rf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::UnorderedElementsAre;

TEST(RunOutput, StreamsStayApartAndTagsNameTheRank) {
  const Outcome run =
      run_script(R"sh(rankfold run -n 2 --tag-output -- sh -c 'echo out; echo; echo err >&2')sh");
  EXPECT_THAT(lines_of(run.output), UnorderedElementsAre("[0] out", "[0] ", "[1] out", "[1] "));
  EXPECT_THAT(lines_of(run.errors), UnorderedElementsAre("[0] err", "[1] err"));
}

TEST(RunOutput, LinesWrittenInPiecesStayWhole) {
  const Outcome run = run_script(R"sh(rankfold run -n 3 -- sh -c \
    'for piece in a b c; do printf $piece; printf $RANKFOLD_RANK >&2; sleep 0.02; done
     echo; echo >&2' 2>&1)sh");
  EXPECT_THAT(lines_of(run.output), UnorderedElementsAre("abc", "abc", "abc", "000", "111", "222"));
}

TEST(RunOutput, ALineArrivesWhileItsRankStillRuns) {
  Shell shell("exec rankfold run -n 1 -- sh -c 'echo early; sleep 100'");
  EXPECT_THAT(shell.read_lines(1), ElementsAre("early"));
}

TEST(RunOutput, LinesFarLongerThanAPipeStayWhole) {
  const Outcome run = run_script(R"sh(rankfold run -n 3 -- sh -c \
    'head -c 3000000 /dev/zero | tr "\0" $RANKFOLD_RANK; echo')sh");
  std::vector<std::string> lines = lines_of(run.output);
  std::ranges::sort(lines);
  ASSERT_EQ(lines.size(), 3);
  for (int rank = 0; rank < 3; ++rank) {
    EXPECT_TRUE(lines[rank] == std::string(3000000, static_cast<char>('0' + rank))) << rank;
  }
}

TEST(RunOutput, OneWritersBytesAreUnchangedWhateverTheyAre) {
  const std::string write = R"sh(sh -c 'test "${RANKFOLD_RANK:-0}" != 0 ||
    { cat "$(command -v rankfold)"; head -c 40000000 /dev/zero; }' | cksum)sh";
  const Outcome run = run_script("rankfold run -n 2 -- " + write);
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.output, run_script(write).output);
}

TEST(RunOutput, AnEndlessLineIsPassedOnAndTaggedOnce) {
  const Outcome run = run_script(
      R"sh(rankfold run -n 1 --tag-output -- cat /dev/zero | head -c 40000000 | tr -d '\0')sh");
  EXPECT_EQ(run.output, "[0] ");
}

TEST(RunOutput, AMissingLastNewlineDoesNotJoinLines) {
  EXPECT_EQ(run_script("rankfold run -n 3 -- printf x").output, "x\nx\nx");
  EXPECT_EQ(run_script("rankfold run -n 1 --tag-output -- printf x").output, "[0] x\n");
}

TEST(RunOutput, TheReportFollowsTheRanksLastWords) {
  const Outcome run = run_script("rankfold run -n 1 -- sh -c 'printf oops >&2; exit 3'");
  EXPECT_THAT(lines_of(run.errors), ElementsAre("oops", HasSubstr("exited with status 3")));
}

TEST(RunOutput, ASlowReaderLosesNothing) {
  const Outcome run =
      run_script("rankfold run -n 4 --tag-output -- seq 50000 | { sleep 0.3; cat; }");
  EXPECT_EQ(run.status, 0);
  std::map<std::string, int> last;
  for (const std::string& line : lines_of(run.output)) {
    ASSERT_EQ(line.substr(4), std::to_string(++last[line.substr(0, 4)])) << line;
  }
  EXPECT_EQ(last, (std::map<std::string, int>{
                      {"[0] ", 50000}, {"[1] ", 50000}, {"[2] ", 50000}, {"[3] ", 50000}}));
}

TEST(RunOutput, AReaderThatNeverReadsCannotKeepTheJobAlive) {
  // The rank gets past head only once the launcher holds more than it can write.
  Shell shell(R"sh(exec 3>&2; exec rankfold run -n 1 -- sh -c \
    'head -c 200000 /dev/zero; echo; echo stuck >&3; exec yes')sh");
  shell.await_error_text("stuck");
  shell.signal(SIGTERM);
  EXPECT_EQ(shell.wait(), 128 + SIGTERM);
}

TEST(RunOutput, AReaderThatLeavesEndsTheJobQuietly) {
  const Outcome run = run_script("rankfold run -n 3 -- yes | head -n 1");
  EXPECT_EQ(run.status, 128 + SIGPIPE);
  EXPECT_EQ(run.output, "y\n");
  EXPECT_EQ(run.errors, "");
}

TEST(RunOutput, OutputThatCannotBeWrittenIsAFailure) {
  const Outcome run = run_script("rankfold run -n 1 -- echo lost >/dev/full");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.errors, MatchesRegex("rankfold run: cannot write the output: No space.*"));
}

TEST(RunOutput, ClosedStandardDescriptorsDoNoHarm) {
  const Outcome run = run_script("rankfold run -n 2 -- sh -c 'cat; echo a; echo b >&2' <&- >&-");
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.errors, "b\nb\n");
}

}  // namespace
}  // namespace rf::test
