#include "tune/tune.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "algorithms/wishes.hpp"
#include "bench/plan.hpp"
#include "bootstrap/launch_environment.hpp"
#include "catalogue/typed_call.hpp"
#include "print.hpp"
#include "run/cores.hpp"
#include "run/launcher.hpp"
#include "tune/report.hpp"
#include "tune/store.hpp"
#include "tune/survey.hpp"

namespace rf::tune {
namespace {

using tools::print;

constexpr double kLongestSeconds = 3600;

std::vector<Collective> choose_collectives(const Request& request) {
  const auto has_choice = [](Collective collective) {
    return algorithms::algorithm_names(collective).size() > 1;
  };
  std::vector<Collective> collectives;
  for (const std::string& name : request.collectives) {
    collectives.push_back(catalogue_tool::parse_collective(name));
    if (!has_choice(collectives.back())) throw_invalid("{} has only one algorithm", name);
  }
  for (const CollectiveInfo& info : kCollectives) {
    if (request.collectives.empty() && has_choice(info.collective)) {
      collectives.push_back(info.collective);
    }
  }
  return collectives;
}

std::vector<bench::Case> plan(const Request& request, int ranks) {
  if (ranks < 2) throw_invalid("one rank has nothing to tune; ask for at least 2");
  std::vector<bench::Case> cases;
  for (const Collective collective : choose_collectives(request)) {
    for (const std::string& dtype : request.dtypes) {
      const std::vector<bench::Case> more =
          bench::plan_cases({.collective = collective_name(collective),
                             .sizes = request.sizes,
                             .dtypes = {dtype},
                             .shared = request.shared},
                            ranks);
      cases.insert(cases.end(), more.begin(), more.end());
      if (!is_reduction(collective)) break;  // Copies know no types.
    }
  }
  return cases;
}

void run_as_rank(const Request& request) {
  Survey survey;
  const bool is_scribe = survey.rank() == 0;
  const std::vector<bench::Case> cases = plan(request, survey.topology().ranks);
  if (is_scribe && !request.dry_run) check_can_store(request.path);
  if (is_scribe) print(table_header(survey.topology()));
  std::vector<Row> rows;
  for (const bench::Case& subject : cases) {
    rows.push_back(survey.measure(subject, request.seconds));
    if (is_scribe) print(table_row(rows.back()));
  }
  if (!is_scribe) return;
  print(table_footer(rows));
  if (request.dry_run) return;
  store(request.path, rows);
  print(fmt::format("Wrote {0}. To use it, set RANKFOLD_TUNING={0}\n",
                    std::filesystem::absolute(request.path).string()));
}

std::vector<std::string> rank_command(const Request& request) {
  std::vector<std::string> words = {std::filesystem::read_symlink("/proc/self/exe"),
                                    "tune",
                                    fmt::format("--sizes={}", fmt::join(request.sizes, ",")),
                                    fmt::format("--datatype={}", fmt::join(request.dtypes, ",")),
                                    fmt::format("--time={}", request.seconds),
                                    request.dry_run ? "--dry-run" : "--output=" + request.path};
  if (request.shared) words.emplace_back("--shared");
  words.insert(words.end(), request.collectives.begin(), request.collectives.end());
  return words;
}

}  // namespace

int run(const Request& request) {
  if (!(request.seconds >= 0 && request.seconds <= kLongestSeconds)) {
    throw_invalid("--time must be from 0 to {:g} seconds", kLongestSeconds);
  }
  // What is measured must not depend on earlier tuning, whose file may also be the one to be made.
  unsetenv("RANKFOLD_TUNING");
  unsetenv("RANKFOLD_ALGORITHM");
  std::vector<int> rank_counts = request.rank_counts;
  if (rank_counts.empty()) {
    if (bootstrap::find_launch()) {
      run_as_rank(request);
      return EXIT_SUCCESS;
    }
    const auto processors = static_cast<int>(tools::count_processors(tools::usable_cores()));
    rank_counts.push_back(std::max(processors, 2));
  }
  // Mistakes are reported once here, and not by every rank.
  std::ignore = read_settings();
  for (const int ranks : rank_counts) std::ignore = plan(request, ranks);
  if (!request.dry_run) check_can_store(request.path);
  for (const int ranks : rank_counts) {
    const int status = tools::launch({.ranks = ranks, .command = rank_command(request)});
    if (status != EXIT_SUCCESS) return status;
  }
  return EXIT_SUCCESS;
}

}  // namespace rf::tune
