// Runs the files in cases/: as they are, written differently, and damaged.
#include <filesystem>
#include <fstream>
#include <random>

#include "hlo/support.hpp"
#include "report.hpp"

namespace rf::hlo {
namespace {

std::vector<std::string> all_cases() {
  std::vector<std::string> cases;
  for (const auto& file : std::filesystem::directory_iterator(RANKFOLD_HLO_CASES)) {
    std::ifstream in(file.path());
    const auto source =
        std::make_shared<const Source>("", std::string(std::istreambuf_iterator(in), {}));
    for (const Section& section : split_sections(source)) {
      cases.emplace_back(source->text().substr(section.begin, section.end - section.begin));
    }
  }
  std::ranges::sort(cases);
  return cases;
}

int64_t run_case(const std::string& text) { return run_test_case(only_section("case", text)); }

TEST(HloCases, AllChecksHoldHoweverTheTextIsLaidOut) {
  const std::vector<std::string> cases = all_cases();
  ASSERT_GT(cases.size(), 15);
  for (const std::string& text : cases) {
    SCOPED_TRACE(text.substr(0, 200));
    const int64_t checks = run_case(text);
    EXPECT_GT(checks, 0);
    const std::string commented = replace_all(text, "\n", " // }> \"\r\n");
    EXPECT_EQ(run_case("\xEF\xBB\xBF" + replace_all(commented, "  ", "\t")), checks);
    const std::string located = replace_all(text, "\n  %", " loc(fused[\"a)\"(#loc), #loc])\n  %");
    EXPECT_EQ(run_case(replace_all(located, "{ loc(fused[\"a)\"(#loc), #loc])", "{") +
                       "#loc = loc(\"a.py\":1:2 to :3)"),
              checks);
  }
}

// Mostly in ways that still parse, so that the ops' own checks are what stands before a crash.
std::string mutate(std::string text, std::mt19937& random) {
  const std::vector<std::string> numbers = {"0", "1", "2", "3", "5", "-1", "-2", "1, 1", ""};
  const std::vector<std::string> types = {"i1>", "ui8>", "i4>", "i32>", "bf16>", "f64>"};
  const size_t start = random() % text.size();
  if (random() % 4 == 0) {
    const std::string old = random() % 2 == 0 ? "i32>" : "f32>";
    return text.substr(0, start) + replace_all(text.substr(start), old, types[random() % 6]);
  }
  const size_t at = std::min(text.find_first_of("0123456789", start), text.size() - 1);
  const std::string& number = numbers[random() % numbers.size()];
  if (text[at + 1] == 'x') return replace_all(text, text.substr(at, 2), number + "x");
  return text.replace(at, 1, number);
}

TEST(HloCases, DamagedOnesRunOrAreRefused) {
  const char* seed = std::getenv("TEST_SEED");
  std::mt19937 random(seed != nullptr ? std::stoul(seed) : 1);  // NOLINT(*-random-*)
#ifdef __SANITIZE_ADDRESS__
  constexpr int kRounds = 12;
#else
  constexpr int kRounds = 40;
#endif
  int runs = 0;
  for (const std::string& original : all_cases()) {
    if (original.find("stablehlo.while") != std::string::npos) continue;  // It may never end.
    for (int round = 0; round < kRounds; ++round) {
      const std::string damaged = mutate(original, random);
      const std::string failure = failure_of([&] {
        (void)report_lowering("case", damaged, {}, Format::kText);
        (void)run_case(damaged);
      });
      runs += failure.empty() || failure.find("the check fails") != std::string::npos ? 1 : 0;
    }
  }
  EXPECT_GT(runs, kRounds);
}

}  // namespace
}  // namespace rf::hlo
