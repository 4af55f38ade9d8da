// How a job ends: failures, signals, and what is left afterwards.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "tools/shell.hpp"

namespace rf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::UnorderedElementsAre;

// A script that becomes the launcher. Its ranks run body in bash, with $r as their rank.
std::string job(const std::string& flags, const std::string& body) {
  return "exec rankfold run " + flags + " -- bash -c 'r=$RANKFOLD_RANK; " + body + "'";
}

// Prints the ids of the rank, of a child, and of a daemon that has left its parent and its
// session. All three ignore requests to end.
constexpr const char* kStubbornFamily = R"sh(trap "" HUP INT TERM
  sleep 100 &
  echo $$ $! $(setsid sh -c "sleep 100 >/dev/null & echo \$!")
)sh";

std::string stubborn_job(const std::string& flags, const std::string& then) {
  return job(flags, kStubbornFamily + then);
}

TEST(RunFailure, AnExitStatusIsReturnedAndTheOthersAreEnded) {
  const Outcome run = run_script(job("-n 4", "[ $r = 1 ] && exit 7; exec sleep 100"));
  EXPECT_EQ(run.status, 7);
  EXPECT_THAT(
      lines_of(run.errors),
      ElementsAre(MatchesRegex(R"(rankfold run: rank 1 \(pid [0-9]+\) exited with status 7)"),
                  "rankfold run: ending ranks 0, 2, 3 with SIGTERM (signal 15)"));
}

TEST(RunFailure, ASignalIsNamed) {
  const Outcome run = run_script(job("-n 3", "[ $r != 2 ] || kill -KILL $$"));
  EXPECT_EQ(run.status, 128 + SIGKILL);
  EXPECT_THAT(run.errors, MatchesRegex(R"(.*rank 2 .* was killed by SIGKILL \(signal 9\).)"));
}

TEST(RunFailure, TheOthersHaveTimeToSayWhatTheySaw) {
  const Outcome run = run_script(job("-n 2", "[ $r = 1 ] && exit 5; sleep 0.3; echo saw; exit 1"));
  EXPECT_EQ(run.output, "saw\n");
}

TEST(RunFailure, TheFirstFailureDecidesTheStatus) {
  Shell shell(job("-n 3 --keep-going", "[ $r = 2 ] && exit 5; echo $$; exec sleep 100"));
  const std::vector<pid_t> others = shell.read_pids(2);
  shell.await_error_text("rank 2");
  for (const pid_t rank : others) kill(rank, SIGKILL);
  const Outcome run = shell.finish();
  EXPECT_EQ(run.status, 5);
  EXPECT_THAT(lines_of(run.errors),
              UnorderedElementsAre(HasSubstr("rank 0"), HasSubstr("rank 1"), HasSubstr("rank 2")));
}

// The supervisor is held, so that it finds what a victim that is slow to free its memory leaves:
// a survivor that ended first, and a rank that a signal has struck.
TEST(RunFailure, ARankThatWasAlreadyDyingOfASignalIsTheFirstFailure) {
  for (const std::string reaction : {"exit 1", "kill -ABRT $$"}) {
    Shell shell(job("-n 2", "ulimit -c 0; trap \"" + reaction +
                                "\" USR1; echo $$ $PPID $r; while :; do :; done"));
    const std::vector<pid_t> words = shell.read_pids(2);
    const pid_t supervisor = words[1];
    const pid_t survivor = words[0];
    const pid_t victim = words[3];
    kill(supervisor, SIGSTOP);
    ASSERT_TRUE(eventually([&] { return state_of(supervisor) == 'T'; }));
    kill(survivor, SIGUSR1);
    ASSERT_TRUE(eventually([&] { return all_gone({survivor}); }));
    kill(victim, SIGKILL);
    ASSERT_TRUE(eventually([&] { return all_gone({victim}); }));
    kill(supervisor, SIGCONT);
    const Outcome run = shell.finish();
    EXPECT_EQ(run.status, 128 + SIGKILL) << reaction;
    EXPECT_THAT(run.errors,
                HasSubstr("rank " + std::to_string(words[5]) + " (pid " + std::to_string(victim) +
                          ") was killed by SIGKILL (signal 9); this counts as the first"));
  }
}

TEST(RunFailure, KeepGoingLetsSurvivorsFinish) {
  const Outcome run =
      run_script(job("-n 3 --keep-going", "[ $r = 0 ] && exit 4; sleep 2; echo $r"));
  EXPECT_EQ(run.status, 4);
  EXPECT_THAT(lines_of(run.output), UnorderedElementsAre("1", "2"));
}

TEST(RunFailure, ARankThatSucceedsEarlyEndsNobody) {
  const Outcome run = run_script(job("-n 2", "[ $r = 0 ] && exit 0; sleep 2; echo done"));
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.output, "done\n");
}

TEST(RunFailure, AStoppedRankStillGetsToCleanUp) {
  Shell shell(job("-n 1 --kill-after 100",
                  R"(trap "echo cleaned; exit 9" TERM; echo $$; kill -STOP $$; sleep 100 & wait)"));
  const pid_t rank = shell.read_pids(1).front();
  ASSERT_TRUE(eventually([&] { return state_of(rank) == 'T'; }));
  shell.signal(SIGTERM);
  const Outcome run = shell.finish();
  EXPECT_EQ(run.status, 9);
  EXPECT_EQ(run.output, "cleaned\n");
}

class RunSignal : public testing::TestWithParam<int> {};

TEST_P(RunSignal, ReachesEveryRankWhichMayThenSucceed) {
  Shell shell(job("-n 2", "trap \"echo got $r; exit 0\" " + std::to_string(GetParam()) +
                              "; echo ready;"
                              " while :; do :; done"));
  shell.read_lines(2);
  shell.signal(GetParam());
  const Outcome run = shell.finish();
  EXPECT_THAT(lines_of(run.output), UnorderedElementsAre("got 0", "got 1"));
  EXPECT_EQ(run.status, 0) << run.errors;
}

INSTANTIATE_TEST_SUITE_P(Each, RunSignal,
                         testing::Values(SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2));

TEST(RunSignals, AnInterruptOfTheWholeGroupIsReportedOnce) {
  Shell shell(job("-n 4", "echo ready; exec sleep 100"));
  shell.read_lines(4);
  killpg(shell.pid(), SIGINT);
  const Outcome run = shell.finish();
  EXPECT_EQ(run.status, -SIGINT);
  EXPECT_THAT(lines_of(run.errors), ElementsAre(HasSubstr("was killed by SIGINT")));
}

TEST(RunSignals, AnInterruptEndsAShellLoop) {
  Shell shell("for i in 1 2; do rankfold run -n 1 sh -c 'echo ready; exec sleep 100'; done");
  shell.read_lines(1);
  killpg(shell.pid(), SIGINT);
  EXPECT_EQ(shell.finish().output, "");
}

TEST(RunSignals, AnInterruptOfARankAloneIsOnlyAStatus) {
  EXPECT_EQ(run_script(job("-n 1", "kill -INT $$")).status, 128 + SIGINT);
}

TEST(RunSignals, AHangUpUnderNohupEndsNothing) {
  Shell shell("trap '' HUP; " + job("-n 1 --kill-after 0", "echo ready; sleep 0.3; echo done"));
  shell.read_lines(1);
  shell.signal(SIGHUP);
  EXPECT_EQ(shell.finish().output, "done\n");
}

TEST(RunSignals, TheJobIsSuspendedAndResumedAsAWhole) {
  Shell shell(job("-n 2", "echo $$; exec sleep 100"));
  std::vector<pid_t> processes = shell.read_pids(2);
  processes.push_back(shell.pid());
  const auto all_in = [&](char state) {
    return eventually([&] {
      return std::ranges::all_of(processes, [&](pid_t pid) { return state_of(pid) == state; });
    });
  };
  shell.signal(SIGTSTP);
  EXPECT_TRUE(all_in('T'));
  shell.signal(SIGCONT);
  EXPECT_TRUE(all_in('S'));
}

TEST(RunCleanUp, NothingOutlivesASuccessfulJob) {
  Shell shell(stubborn_job("-n 2 --kill-after 0.1", "exit"));
  const std::vector<pid_t> family = shell.read_pids(2);
  ASSERT_EQ(family.size(), 6);
  EXPECT_EQ(shell.wait(), 0);
  EXPECT_TRUE(all_gone(family));
}

TEST(RunCleanUp, RanksThatIgnoreTheRequestAreKilled) {
  Shell shell(stubborn_job("-n 2 --kill-after 0.1", "wait"));
  const std::vector<pid_t> family = shell.read_pids(2);
  shell.signal(SIGTERM);
  EXPECT_EQ(shell.wait(), 128 + SIGKILL);
  EXPECT_TRUE(all_gone(family));
  EXPECT_THAT(shell.finish().errors, HasSubstr("ending ranks 0, 1 with SIGKILL"));
}

TEST(RunCleanUp, NothingOutlivesAKilledLauncher) {
  for (const bool whole_group : {false, true}) {
    Shell shell(stubborn_job("-n 2 --kill-after 100", "kill -STOP $$"));
    const std::vector<pid_t> family = shell.read_pids(2);
    ASSERT_TRUE(eventually([&] { return state_of(family.front()) == 'T'; }));
    kill(whole_group ? -shell.pid() : shell.pid(), SIGKILL);
    EXPECT_EQ(shell.finish().status, -SIGKILL);
    EXPECT_TRUE(all_gone(family));
  }
}

TEST(RunCleanUp, AKilledSupervisorTakesTheJobButNoBystander) {
  Shell shell("sleep 100 >/dev/null 2>&1 & echo $!; " + stubborn_job("-n 1", "echo $PPID; wait"));
  const std::vector<pid_t> bystander = shell.read_pids(1);
  const std::vector<pid_t> family = shell.read_pids(1);
  kill(shell.read_pids(1).front(), SIGKILL);
  const Outcome run = shell.finish();
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.errors, HasSubstr("supervisor"));
  EXPECT_TRUE(all_gone(family));
  EXPECT_FALSE(all_gone(bystander));
}

}  // namespace
}  // namespace rf::test
