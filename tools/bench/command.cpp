#include "bench/command.hpp"

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <climits>
#include <filesystem>
#include <memory>

#include "algorithms/wishes.hpp"
#include "base/error.hpp"
#include "base/settings.hpp"
#include "bench/output.hpp"
#include "bench/plan.hpp"
#include "bench/rankfold_backend.hpp"
#include "bench/sweep.hpp"
#include "print.hpp"
#include "run/launcher.hpp"

namespace rf::tools {
namespace {

constexpr double kLongestBudgetSeconds = 3600;
constexpr int kLongestWindow = 1024;

struct Flags {
  bench::Selection selection;
  bench::Budget budget;
  std::optional<int> ranks;
  std::optional<std::string> algorithm;
  std::optional<std::string> protocol;
  bool json = false;
};

void add_size_flags(CLI::App& command, bench::Selection& selection) {
  auto* const first = command.add_option("-b,--minbytes", selection.min_bytes,
                                         "First size in bytes; K, M and G are powers of 1024");
  auto* const last = command.add_option("-e,--maxbytes", selection.max_bytes, "Last size");
  auto* const factor =
      command.add_option("-f,--stepfactor", selection.step_factor, "Factor between sizes")
          ->check(CLI::Range(2, INT_MAX).description(""));
  auto* const step = command.add_option("-i,--stepbytes", selection.step_bytes,
                                        "Bytes between sizes, instead of a factor");
  auto* const list = command.add_option("--sizes", selection.sizes, "Sizes, such as 8,1K,64M");
  for (auto* const option : {first, last, step, list}) option->type_name("SIZE");
  for (auto* const option : {first, last, factor}) option->capture_default_str()->excludes(list);
  step->excludes(factor, list);
  list->delimiter(',')->allow_extra_args(false);
}

void add_call_flags(CLI::App& command, Flags& flags) {
  for (auto* const option : {command.add_option("-d,--datatype", flags.selection.dtypes,
                                                "Types, such as f32,bf16, or all"),
                             command.add_option("-o,--op", flags.selection.ops,
                                                "Reductions, such as sum,max, or all")}) {
    option->delimiter(',')->allow_extra_args(false)->capture_default_str();
  }
  command.add_option("-r,--root", flags.selection.root, "A rank, or all for each in turn")
      ->capture_default_str();
  command.add_option("--algorithm", flags.algorithm, "Force an algorithm, as RANKFOLD_ALGORITHM");
  command.add_option("--protocol", flags.protocol, "Force a protocol, as RANKFOLD_PROTOCOL");
}

void add_mode_flags(CLI::App& command, bench::Selection& selection) {
  command.add_flag("--shared", selection.shared, "Take the buffers from rf_mem_alloc");
  const auto add_mode = [&](const char* flag, bench::Mode mode, const char* help) {
    const auto choose = [&selection, mode](int window) {
      selection.mode = mode;
      selection.window = window;
    };
    return command.add_option_function<int>(flag, choose, help)
        ->check(CLI::Range(1, kLongestWindow).description(""));
  };
  add_mode("--grouped", bench::Mode::kGrouped, "Make the calls in groups of this many")
      ->excludes(add_mode("--non-blocking", bench::Mode::kNonBlocking,
                          "Start this many calls, and then wait for them"));
}

std::string list_collectives() {
  std::string names;
  for (const bench::CollectiveInfo& info : bench::kCollectives) {
    names += fmt::format("{}{}", names.empty() ? "" : ", ", info.name);
  }
  return names;
}

void add_budget_flags(CLI::App& command, bench::Budget& budget) {
  auto* const time = command.add_option("--time", budget.seconds, "Seconds for each measurement")
                         ->capture_default_str();
  command.add_option("--iters", budget.samples, "Timed samples, instead of --time")
      ->check(CLI::Range(1, INT_MAX).description(""))
      ->excludes(time);
  command.add_option("-w,--warmup_iters", budget.warmup_samples, "Untimed samples before those")
      ->check(CLI::Range(0, INT_MAX).description(""));
  command.add_flag("-c,--check-every-call", budget.check_every_call,
                   "Not just the first and the last; small calls are then timed one by one");
}

// This command again, without the option that asks for a launch.
std::vector<std::string> rank_command(const CLI::App& command, const CLI::Option* ranks_option) {
  std::vector<std::string> words = {std::filesystem::read_symlink("/proc/self/exe"),
                                    command.get_name()};
  for (const CLI::Option* const option : command.get_options()) {
    if (option == ranks_option) continue;
    for (const std::string& value : option->results()) {
      words.push_back(option->get_positional() ? value : option->get_name() + "=" + value);
    }
  }
  return words;
}

int run_as_rank(const Flags& flags) {
  rf_comm_options options{};
  options.struct_size = sizeof options;
  if (flags.algorithm) options.algorithm = flags.algorithm->c_str();
  if (flags.protocol) options.protocol = flags.protocol->c_str();
  bench::RankfoldBackend backend(&options);

  const bool prints = backend.rank() == 0;
  const auto print_row = [&](const bench::Sweep& sweep) {
    if (!prints || flags.json) return;
    if (sweep.rows.size() == 1) print(bench::table_header(sweep));
    print(bench::table_row(sweep.rows.back(), sweep.ranks));
  };
  const bench::Sweep sweep = bench::run_sweep(
      backend, bench::plan_cases(flags.selection, backend.size()), flags.budget, print_row);
  // Only rank 0 fails, so that the launcher cannot end it before it has printed.
  if (!prints) return 0;
  print(flags.json ? bench::json_document(sweep) : bench::table_footer(sweep));
  return sweep.exit_status();
}

}  // namespace

void add_bench_command(CLI::App& app, int& exit_status) {
  const auto flags = std::make_shared<Flags>();
  CLI::App* const command = app.add_subcommand("bench", "Time a collective or an indexed op");
  command->footer("For the indexed ops, see `rankfold bench tensor_gather --help`.");
  command->add_option("collective", flags->selection.collective, list_collectives())->required();
  const CLI::Option* const ranks_option =
      command
          ->add_option("-n,--ranks", flags->ranks,
                       "Start this many ranks; without it, join the job of `rankfold run`")
          ->check(CLI::Range(1, kMaxRanks).description(""));
  add_size_flags(*command, flags->selection);
  add_call_flags(*command, *flags);
  add_mode_flags(*command, flags->selection);
  add_budget_flags(*command, flags->budget);
  command->add_flag("--json", flags->json, "Print JSON instead of a table");

  command->callback([flags, command, ranks_option, &exit_status] {
    if (!(flags->budget.seconds >= 0 && flags->budget.seconds <= kLongestBudgetSeconds)) {
      throw_invalid("--time must be from 0 to {:g} seconds", kLongestBudgetSeconds);
    }
    if (flags->algorithm) std::ignore = algorithms::Wishes(*flags->algorithm, "--algorithm");
    if (flags->protocol) std::ignore = parse_protocol(*flags->protocol, "--protocol");
    if (!flags->ranks) {
      exit_status = run_as_rank(*flags);
      return;
    }
    // Bad flags are reported once here, and not by every rank.
    std::ignore = bench::plan_cases(flags->selection, *flags->ranks);
    exit_status = launch({.ranks = *flags->ranks, .command = rank_command(*command, ranks_option)});
  });
}

}  // namespace rf::tools
