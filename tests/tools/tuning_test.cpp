// The tuning file, and `rankfold tune`.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "algorithms/choice.hpp"
#include "algorithms/tuning_file.hpp"
#include "catalogue/typed_call.hpp"
#include "tools/usage.hpp"
#include "tune/report.hpp"
#include "tune/rules.hpp"

namespace rf::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using enum Collective;

const std::string kSample = RANKFOLD_TEST_DATA "/tuning_v1.json";
// Starts a script in a folder of its own, which holds a copy of the sample called "file".
const std::string kInFolder =
    "cd $(mktemp -d) || exit; trap \"rm -r $PWD\" EXIT; cp '" + kSample + "' file\n";
const std::string kQuickTune = "rankfold tune --time 0 ";

algorithms::Problem make_problem(Collective collective, size_t count, rf_dtype dtype = RF_F32,
                                 int ranks = 4, int cores = 2) {
  return catalogue_tool::make_call(collective, count, dtype, RF_SUM,
                                   catalogue_tool::make_topology(ranks, cores, Protocol::kAuto))
      .problem();
}

// What the sample picks, or "" if it leaves the call to the cost model.
std::string tuned_for(Collective collective, size_t count, rf_dtype dtype, int ranks = 4,
                      int cores = 2, const char* wishes = "auto") {
  const algorithms::Policy policy(
      {.algorithm = wishes,
       .tuning = std::make_shared<Tuning>(algorithms::load_tuning(kSample, "the test"))});
  const algorithms::Choice choice =
      policy.decide(make_problem(collective, count, dtype, ranks, cores),
                    algorithms::judge_reordering(dtype, RF_SUM));
  return choice.ground == algorithms::Choice::Ground::kCheapest ? "" : choice.entry->name;
}

TEST(TuningFile, Version1KeepsItsMeaning) {
  EXPECT_EQ(tuned_for(kAllReduce, 255, RF_I32), "recursive_doubling");
  EXPECT_EQ(tuned_for(kAllReduce, 256, RF_I32), "ring");
  EXPECT_EQ(tuned_for(kAllReduce, 1024, RF_I32), "ring");
  EXPECT_EQ(tuned_for(kAllReduce, 1025, RF_I32), "recursive_doubling");
  EXPECT_EQ(tuned_for(kAllReduce, 1024, RF_F32), "halving_doubling");
  EXPECT_EQ(tuned_for(kAllReduce, 1024, RF_BF16), "two_shot");
  EXPECT_EQ(tuned_for(kAllReduce, 1024, RF_I32, 5), "recursive_doubling");
  EXPECT_EQ(tuned_for(kAllReduce, 1024, RF_I32, 4, 4), "recursive_doubling");
  EXPECT_EQ(tuned_for(kAllReduce, 1024, RF_I32, 4, 2, "^ring"), "halving_doubling");
  EXPECT_EQ(tuned_for(kAllReduce, 1024, RF_I32, 4, 2, "two_shot"), "two_shot");
  EXPECT_EQ(tuned_for(kAllGather, 4096, RF_I32), "pat");
  EXPECT_EQ(tuned_for(kAllGather, 4095, RF_I32), "");
  EXPECT_EQ(tuned_for(kBarrier, 0, RF_I32), "dissemination");
  EXPECT_EQ(tuned_for(kBarrier, 0, RF_I32, 4, 3), "");
}

TEST(TuningFile, ARuleWithoutHostsIsForOneHost) {
  const std::string explain = kInFolder + "RANKFOLD_TUNING=file rankfold explain all_reduce -n 6 ";
  EXPECT_THAT(output_of(explain), HasSubstr("recursive_doubling (tuned"));
  EXPECT_THAT(output_of(explain + "--hosts 2"), HasSubstr("host_slices (tuned"));
  EXPECT_THAT(output_of(explain + "--hosts 3"), HasSubstr(" (cheapest)"));
}

TEST(TuningFile, IsWrittenAsItIsRead) {
  const Tuning tuning = algorithms::load_tuning(kSample, "the test");
  EXPECT_EQ(algorithms::format_tuning(tuning.rules, tuning.about),
            output_of(kInFolder + "cat file"));
}

TEST(TuningFile, MayBeSavedByOtherPrograms) {
  EXPECT_THAT(output_of(kInFolder + R"(sed -i '1s/^/\xEF\xBB\xBF/; s/$/\r/; s/65536/6.5536e4/' file
      RANKFOLD_TUNING=file rankfold explain all_gather -n 4 --bytes 64K)"),
              HasSubstr("winner: pat (tuned, by file)"));
}

TEST(TuningFile, DamageIsNamed) {
  expect_usage_errors(
      kInFolder + R"(use() { RANKFOLD_TUNING=file rankfold explain barrier; }
                     edit() { sed -i "$1" file; use; }; )",
      {{"rm file; use", R"("file" (RANKFOLD_TUNING): it cannot be read: No such file)"},
       {"rm file; mkfifo file; use", "not a regular file"},
       {"truncate -s 300 file; use", "cut short: parse error at line 6"},
       {"truncate -s +9 file; use", "damaged"},
       {"echo [] >file; use", "no tuning file"},
       {R"(edit 's/: 1,/: 2, "gpus": 2,/')", "version 2, which is newer"},
       {"edit s/cores/cpus/", R"(rules[0].when has the unknown key "cpus")"},
       {"edit s/cores/ranks/", R"(the key "ranks" twice)"},
       {"edit s/4096/512/", "max_bytes is 512; it must be at least min_bytes"},
       {"edit s/1024/1.5/", "min_bytes is 1.5; it must be a whole number"},
       {"edit s/1024/-1/", "rules[0].when.min_bytes is -1"},
       {"edit s/pat/bruck/", R"(rules[4].prefer[0] is "bruck"; it must be one of one_shot)"},
       {"edit s/all_gather/all_gather_v/", "no size that all ranks know"}});
}

// An all_reduce of so many bytes, where one_shot is the default and takes 1 second.
tune::Row make_row(size_t bytes, double two_shot, double ring, int ranks = 4) {
  tune::Row row{make_problem(kAllReduce, bytes / 4, RF_F32, ranks), RF_F32, bytes};
  for (const algorithms::Entry* entry : catalogue_tool::entries_for(kAllReduce)) {
    const std::string_view name = entry->name;
    if (name == "one_shot") row.timings.push_back({entry, true, false, 1});
    if (name == "two_shot") row.timings.push_back({entry, false, false, two_shot});
    if (name == "ring") row.timings.push_back({entry, false, true, ring});
  }
  return row;
}

std::vector<std::string> summarise(const std::vector<TuningRule>& rules) {
  std::vector<std::string> lines;
  for (const TuningRule& rule : rules) {
    lines.push_back(std::to_string(rule.ranks.value_or(0)) + ": " +
                    std::to_string(rule.min_bytes.value_or(0)) + "-" +
                    std::to_string(rule.max_bytes.value_or(0)));
    for (const std::string& name : rule.prefer) lines.back() += " " + name;
  }
  return lines;
}

TEST(Tune, TurnsTimesIntoRulesAndKeepsWhatItDidNotMeasure) {
  std::vector<TuningRule> rules = {{.collective = kAllReduce, .prefer = {"by_hand"}}};
  tune::update_rules(rules, std::array{make_row(256, 0.5, 2), make_row(16, 2, 2),
                                       make_row(64, 0.99, 2), make_row(1024, 0.5, 0.4)});
  EXPECT_THAT(summarise(rules), ElementsAre("4: 8-128 one_shot", "4: 129-512 two_shot",
                                            "4: 513-2048 ring two_shot", "0: 0-0 by_hand"));
  tune::update_rules(rules, std::array{make_row(64, 0.5, 2, 8)});
  tune::update_rules(rules, std::array{make_row(256, 2, 0.5)});
  EXPECT_THAT(summarise(rules),
              ElementsAre("4: 128-512 ring one_shot", "4: 8-128 one_shot",
                          "4: 513-2048 ring two_shot", "8: 32-128 two_shot", "0: 0-0 by_hand"));
}

TEST(Tune, ComparesTheDefaultWithWhatCouldBeForced) {
  const std::array rows = {make_row(16, 0.9, 0.1), make_row(64, 0.5, 2)};
  EXPECT_THAT(tune::table_row(rows[0]),
              ContainsRegex(R"(one_shot +1\.11  ring\* 100000, two_shot)"));
  EXPECT_THAT(tune::table_footer(rows), ContainsRegex("in 1 of 2 rows.*2.00 times.*64 bytes"));
}

TEST(Tune, WritesAFileThatDecidesEveryCallItMeasured) {
  const std::string output = output_of(kInFolder + "export RANKFOLD_TUNING=rankfold-tuning.json\n" +
                                       kQuickTune + R"(-n 3 --sizes 12K >table || exit
      tail -n +3 table | head -n -2 | while read name type bytes rest; do
        rankfold explain $name -n 3 -d $type --bytes $bytes | grep -q '(tuned' || echo "not $name"
      done
      cat table)");
  EXPECT_THAT(output, testing::StartsWith("3 ranks on "));
  EXPECT_THAT(output, ContainsRegex("all_reduce +bf16 +12288 .*ring\\* [0-9].*\nbarrier "));
}

TEST(Tune, WritesRulesThatAJobOnTheSameHostsFollows) {
  const std::string output = output_of(kInFolder + R"(rm file
      job() { rankfold run -n 4 -- sh -c 'RANKFOLD_HOST_LABEL=$((RANKFOLD_RANK / 2)) exec "$@"' - "$@"; }
      job )" + kQuickTune + R"(all_reduce --sizes 1K -d f32 -o file || exit
      cat file; sed -i 's/"prefer": .*]/"prefer": ["halving_doubling"]/' file
      RANKFOLD_TUNING=file RANKFOLD_TRACE=trace job rankfold bench all_reduce --sizes 1K --iters 1 -w 0 >/dev/null
      grep -oh 'count=256[^"]*","algorithm":"[a-z_]*' trace* | sed 's/.*"/used /' | sort -u)");
  EXPECT_THAT(output,
              ContainsRegex(R"(of 2 hosts in one machine.*host_chain\* [0-9].*"hosts": 2,)"));
  EXPECT_THAT(output, testing::EndsWith("}\nused halving_doubling\n"));
}

TEST(Tune, UpdatesAFileWhereItLies) {
  EXPECT_THAT(lines_of(output_of(kInFolder + "cp file before; chmod 640 file; ln -s file link\n" +
                                 kQuickTune +
                                 "barrier -n 2,3 -o link >/dev/null || exit\nrankfold run -n 2 " +
                                 kQuickTune + R"(barrier -o link >/dev/null || exit
      diff before file | grep -c '^<'; diff before file | grep -c '^>'; stat -c %a file; echo *)")),
              ElementsAre("0", "2", "640", "before file link"));
}

TEST(Tune, MakesTheFileThatADanglingLinkNames) {
  EXPECT_EQ(output_of(kInFolder + "ln -s new link\n" + kQuickTune +
                      "barrier -n 2 -o link >/dev/null && readlink link && grep -c barrier new"),
            "new\n1\n");
}

TEST(Tune, LeavesTheFileAloneWhenItFails) {
  const auto expect_unharmed = [](const std::string& before, const std::string& during,
                                  const char* phrase) {
    const Outcome run = run_script(kInFolder + before + "; cp file before; (" + during +
                                   ") >/dev/null && exit; cmp file before && echo *");
    EXPECT_EQ(run.output, "before file\n") << during;
    EXPECT_THAT(run.errors, HasSubstr(phrase));
  };
  const std::string tune = kQuickTune + "barrier -n 2 -o file";
  expect_unharmed("echo notes >file", tune, "It is left as it is");
  expect_unharmed("sed -i 's/: 1,/: 2,/' file", tune, "version 2");
  expect_unharmed(":", tune + "/below", "Not a directory");
  expect_unharmed(":", "timeout 0.3 rankfold tune -n 2 --time 100 -o file", "");
}

TEST(Tune, RefusesBadRequestsBeforeItMeasures) {
  expect_usage_errors(kInFolder + "rankfold tune ", {{"-n 2,1", "at least 2"},
                                                     {"permute", "only one algorithm"},
                                                     {"--sizes 8,big", "'big' is not a size"},
                                                     {"-d byte", "not defined on -d byte"},
                                                     {"--time nan", "--time"},
                                                     {"-o .", "not a regular file"}});
}

}  // namespace
}  // namespace rf::test
