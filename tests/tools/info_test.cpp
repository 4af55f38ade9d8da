// `rankfold info` and `rankfold --version`.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rankfold/rankfold.h>

#include <nlohmann/json.hpp>

#include "tools/shell.hpp"

namespace rf::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string header_version() {
  return std::to_string(RF_VERSION_MAJOR) + "." + std::to_string(RF_VERSION_MINOR) + "." +
         std::to_string(RF_VERSION_PATCH);
}

TEST(Info, TheVersionIsTheHeaders) {
  const Outcome run = run_script("rankfold --version");
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.output, "rankfold " + header_version() + "\n");
}

TEST(Info, JsonDescribesTheBuildAndTheMachine) {
  const auto facts = nlohmann::json::parse(run_script("rankfold info --json").output);
  EXPECT_EQ(facts.at("version"), header_version());
  EXPECT_FALSE(facts.at("simd_targets").empty());
  EXPECT_EQ(facts.at("hardware_threads"), std::stoi(run_script("env -i nproc").output));
  EXPECT_EQ(facts.at("transports").dump(), R"(["shm","tcp"])");
  EXPECT_THAT(facts.at("pmix").get<std::string>(), ContainsRegex("^no \\(|[0-9]"));
  EXPECT_THAT(facts.at("algorithms").dump(), HasSubstr(R"("one_shot","two_shot",)"));
  EXPECT_THAT(facts.at("catalogue").dump(),
              HasSubstr(R"({"algorithm":"ring","collective":"all_reduce","order":"rotated",)"));
  EXPECT_EQ(facts.at("ops").at("sum").at("rotated_if_relaxed").at(0), "f16");
  EXPECT_EQ(facts.at("protocols").dump(), R"(["ll","ll128","simple","direct"])");
  EXPECT_EQ(facts.at("settings").at("RANKFOLD_TIMEOUT"), "600");
}

TEST(Info, ShowsTheSettingsInEffect) {
  const Outcome run =
      run_script("RANKFOLD_PROTOCOL=ll128 RANKFOLD_TIMEOUT=2.5 RANKFOLD_STATS=1 rankfold info");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.output, ContainsRegex("RANKFOLD_PROTOCOL +ll128\n"));
  EXPECT_THAT(run.output, ContainsRegex("RANKFOLD_TIMEOUT +2.5\n"));
  EXPECT_THAT(run.output, ContainsRegex("RANKFOLD_STATS +1\n"));
  EXPECT_THAT(run.output, ContainsRegex("RANKFOLD_ALGORITHM +auto\n"));
}

TEST(Info, ShowsTheSettingsForSeveralHosts) {
  const std::string table =
      run_script("RANKFOLD_INTERFACE=ib0 RANKFOLD_KEY_FILE=/no/key rankfold info").output;
  EXPECT_THAT(table, ContainsRegex("RANKFOLD_INTERFACE +ib0\nRANKFOLD_KEEPALIVE +20\n"));
  EXPECT_THAT(table, ContainsRegex("RANKFOLD_KEY_FILE +/no/key .missing.\n"));
}

TEST(Info, TabulatesWhatGoesTogether) {
  const std::string table = run_script("rankfold info").output;
  for (const char* row :
       {"\nall_reduce +two_shot +canonical +ll ll128 simple direct\n",
        "\nall_to_all +bruck +none +ll", "\nminloc +canonical, rotated +f32_i32 ",
        "\nprod +canonical, rotated if relaxed +f16 .* complex128\n", "\nuser +canonical +all\n"}) {
    EXPECT_THAT(table, ContainsRegex(row));
  }
  EXPECT_THAT(table, Not(ContainsRegex("\nscan +bruck")));
}

TEST(Info, ShowsTheLimitOnThreads) {
  EXPECT_THAT(run_script("rankfold info").output, ContainsRegex("RANKFOLD_THREADS +auto\n"));
  EXPECT_THAT(run_script("RANKFOLD_THREADS=3 rankfold info").output,
              ContainsRegex("RANKFOLD_THREADS +3\n"));
}

TEST(Info, SaysWhetherCudaMemoryCanBeUsed) {
  const std::string table = run_script("RANKFOLD_CUDA_MODULE=/no/module rankfold info").output;
  EXPECT_THAT(table, ContainsRegex("\ncuda +no .there is no /no/module"));
  EXPECT_THAT(table, ContainsRegex("RANKFOLD_CUDA_MODULE +/no/module\n"));
  EXPECT_THAT(run_script("RANKFOLD_CUDA_MODULE='" CUDA_SIMULATOR "' rankfold info").output,
              ContainsRegex("\ncuda +yes\n"));
}

TEST(Info, NeverShowsTheSecret) {
  for (const std::string flags : {"", "--json"}) {
    const Outcome run = run_script("RANKFOLD_SECRET=swordfish rankfold info " + flags);
    EXPECT_THAT(run.output, HasSubstr("(set)"));
    EXPECT_THAT(run.output + run.errors, Not(HasSubstr("swordfish")));
  }
}

TEST(Info, AnUnknownValueListsTheValidOnes) {
  const Outcome run = run_script("RANKFOLD_PROTOCOL=fast rankfold info");
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.errors, ContainsRegex("RANKFOLD_PROTOCOL.*fast.*ll128"));
}

}  // namespace
}  // namespace rf::test
