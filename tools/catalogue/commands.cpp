#include "catalogue/commands.hpp"

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <memory>

#include "base/settings.hpp"
#include "catalogue/explain.hpp"
#include "catalogue/verify.hpp"
#include "print.hpp"
#include "run/cores.hpp"
#include "tune/tune.hpp"

namespace rf::tools {
namespace {

CLI::Option* within_ranks(CLI::Option* option) {
  return option->check(CLI::Range(1, kMaxRanks).description(""));
}

CLI::Option* with_commas(CLI::Option* option) {
  return option->delimiter(',')->allow_extra_args(false);
}

void add_explain_command(CLI::App& app) {
  const auto question = std::make_shared<catalogue_tool::Question>();
  CLI::App& command =
      *app.add_subcommand("explain", "Show how a collective or an indexed op would run");
  command.footer("For the indexed ops, see `rankfold explain tensor_gather --help`.");
  command.add_option("collective", question->collective, "Such as all_reduce")->required();
  within_ranks(command.add_option("-n,--ranks", question->ranks, "Default: one for each core"));
  CLI::Option* const cores = within_ranks(command.add_option(
      "--cores", question->cores,
      "Hardware threads of all ranks. Default: this machine's, or across hosts one each"));
  CLI::Option* const hosts =
      command.add_option("--hosts", question->hosts,
                         "Each host's ranks (3+5, 16x8), or a number of hosts for round-robin");
  command.add_flag("--one-machine", question->is_one_machine, "The hosts are parts of one machine")
      ->needs(hosts);
  within_ranks(command.add_option("--scale", question->scale,
                                  "Tabulate jobs of up to 4096 ranks, with so many on each host"))
      ->excludes(hosts)
      ->excludes(cores);
  for (CLI::Option* const option :
       {command.add_option("--bytes", question->bytes, "In the larger buffer")->type_name("SIZE"),
        command.add_option("-d,--datatype", question->dtype, "The element type"),
        command.add_option("-o,--op", question->op, "The reduction"),
        command.add_option("-r,--root", question->root, "The root"),
        command.add_option("--rank", question->rank, "Whose steps to show")}) {
    option->capture_default_str();
  }
  command.add_option("--algorithm", question->algorithm, "Instead of RANKFOLD_ALGORITHM");
  command.add_option("--protocol", question->protocol, "Instead of RANKFOLD_PROTOCOL");
  command.add_flag("--json", question->json, "Print JSON");
  command.callback([question] {
    question->machine_cores = static_cast<int>(count_processors(usable_cores()));
    print(catalogue_tool::explain(*question));
  });
}

void add_verify_command(CLI::App& app, int& exit_status) {
  const auto claim = std::make_shared<catalogue_tool::Claim>();
  CLI::App& command = *app.add_subcommand("verify", "Prove the algorithms' schedules on symbols");
  command.add_option("collectives", claim->collectives, "Default: all")->delimiter(',');
  with_commas(
      command.add_option("-n,--ranks", claim->ranks, "Such as 8,100-110,1024. Default: 1-33"));
  with_commas(
      command.add_option("--hosts", claim->hosts,
                         "Placements, such as 3+5,16x8, or numbers of hosts for round-robin"));
  with_commas(command.add_option("--algorithm", claim->algorithms, "Default: all"));
  command.callback([claim, &exit_status] { exit_status = catalogue_tool::verify(*claim) ? 0 : 1; });
}

void add_tune_command(CLI::App& app, int& exit_status) {
  const auto request = std::make_shared<tune::Request>();
  CLI::App& command = *app.add_subcommand(
      "tune", "Time every algorithm here, and write a file for RANKFOLD_TUNING");
  command.add_option("collectives", request->collectives, "Default: all that have a choice")
      ->delimiter(',');
  within_ranks(with_commas(command.add_option(
      "-n,--ranks", request->rank_counts,
      "Such as 2,4,8. Default: the job of `rankfold run`, or else one for each core")));
  CLI::Option* const output =
      command.add_option("-o,--output", request->path, "The file to make or to update")
          ->type_name("FILE");
  for (CLI::Option* const option :
       {output,
        with_commas(command.add_option("--sizes", request->sizes, "Bytes in the larger buffer")),
        with_commas(command.add_option("-d,--datatype", request->dtypes, "Types to sum")),
        command.add_option("--time", request->seconds, "Seconds for each algorithm and size")}) {
    option->capture_default_str();
  }
  command.add_flag("--shared", request->shared, "Take the buffers from rf_mem_alloc");
  command.add_flag("--dry-run", request->dry_run, "Compare, but write no file")->excludes(output);
  command.callback([request, &exit_status] { exit_status = tune::run(*request); });
}

}  // namespace

void add_catalogue_commands(CLI::App& app, int& exit_status) {
  add_tune_command(app, exit_status);
  add_explain_command(app);
  add_verify_command(app, exit_status);
}

}  // namespace rf::tools
