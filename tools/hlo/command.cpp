#include "hlo/command.hpp"

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <memory>

#include "base/settings.hpp"
#include "hlo/actions.hpp"

namespace rf::tools {
namespace {

void add_program_flags(CLI::App& command, HloRequest& request) {
  command.add_option("FILE", request.file, "StableHLO text, or - for standard input")->required();
  for (CLI::Option* const option :
       {command.add_option("--replicas", request.replicas, "Instead of what the module declares"),
        command.add_option("--partitions", request.partitions, "The same")}) {
    option->check(CLI::Range(1, kMaxRanks).description(""));
  }
  command.add_option("--function", request.function, "Start from this function, and not @main");
}

}  // namespace

void add_hlo_command(CLI::App& app, int& exit_status) {
  CLI::App* const hlo = app.add_subcommand("hlo", "Show, run and test StableHLO programs");
  hlo->require_subcommand(1);
  const auto request = std::make_shared<HloRequest>();

  CLI::App* const lower =
      hlo->add_subcommand("lower", "Show the calls that each collective becomes");
  add_program_flags(*lower, *request);
  lower->add_flag("--json", request->json, "Print a line of JSON for each module");
  lower->callback([request, &exit_status] { exit_status = lower_hlo(*request); });

  CLI::App* const run = hlo->add_subcommand(
      "run", "Start a program's ranks, or join those of a launcher, and run it");
  add_program_flags(*run, *request);
  run->add_option("-i,--input", request->inputs,
                  "A whole argument, as .npy; once for each, in order")
      ->allow_extra_args(false)
      ->type_name("FILE");
  run->add_option("-o,--output-dir", request->output_folder, "Gets result0.npy, result1.npy, ...")
      ->type_name("DIR")
      ->capture_default_str();
  // No group hides it from --help: it is for the ranks that this command starts.
  run->add_option("--original-name", request->original_name)->group("");
  run->callback([request, &exit_status] { exit_status = run_hlo(*request); });

  CLI::App* const test = hlo->add_subcommand("test", "Run files in StableHLO's test format");
  const auto files = std::make_shared<std::vector<std::string>>();
  test->add_option("FILE", *files, "With cases between lines of // -----")->required();
  const CLI::Option* const verbose =
      test->add_flag("-v,--verbose")->description("Also name the cases that pass");
  test->callback(
      [files, verbose, &exit_status] { exit_status = test_hlo(*files, verbose->count() != 0); });
}

}  // namespace rf::tools
