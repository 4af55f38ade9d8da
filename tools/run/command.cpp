#include "run/command.hpp"

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <memory>

#include "base/settings.hpp"
#include "run/launcher.hpp"

namespace rf::tools {
namespace {

// The usual usage line would show how many words PROGRAM can take.
class RunFormatter : public CLI::Formatter {
 public:
  std::string make_option_usage(const CLI::Option* /*option*/) const override {
    return "[--] PROGRAM [ARGS...]";
  }
};

// Takes the program and every word after it, unchanged. A plain list would not do: CLI11 splits
// a word in brackets at its commas, and a shell script can be such a word.
const CLI::Option* add_verbatim_words(CLI::App& command) {
  constexpr int kMoreThanFit = 1 << 24;
  command.positionals_at_end();
  command.formatter(std::make_shared<RunFormatter>());
  return command.add_option("PROGRAM", "The program and its arguments")
      ->required()
      ->expected(kMoreThanFit)
      ->take_all()
      ->option_text("[ARGS...]");
}

void add_host_flags(CLI::App& command, LaunchOptions& options) {
  CLI::Option* const total =
      command.add_option("--hosts-total", options.hosts, "How many hosts run this command")
          ->check(CLI::Range(1, kMaxRanks).description(""));
  total->needs(
      command.add_option("--host-index", options.host_index, "Which of them this is, from 0")
          ->needs(total));
  command.add_option("--rendezvous", options.rendezvous, "Host 0, and a free port there")
      ->type_name("HOST:PORT")
      ->needs(total);
}

}  // namespace

void add_run_command(CLI::App& app, int& exit_status) {
  const auto options = std::make_shared<LaunchOptions>();
  CLI::App* const command = app.add_subcommand("run", "Run a program as the ranks of one job");
  command->add_option("-n,--ranks", options->ranks, "How many ranks to start on this host")
      ->required()
      ->check(CLI::Range(1, kMaxRanks).description(""));
  command->add_flag("--keep-going", options->keep_going, "Let the others run on when a rank fails");
  command->add_flag("--tag-output", options->tag_output, "Start each line of output with [rank]");
  const CLI::Option* const no_pin =
      command->add_flag("--no-pin")->description("Let every rank run on every processor");
  command
      ->add_option("--kill-after", options->kill_after_seconds,
                   "Seconds between asking the ranks to end and killing them")
      ->capture_default_str();
  add_host_flags(*command, *options);
  // No group hides it from --help: it is for rankfold.spawn alone.
  command->add_option("--report-to", options->report_to)->group("");
  const CLI::Option* const words = add_verbatim_words(*command);

  command->callback([options, no_pin, words, &exit_status] {
    options->pin = no_pin->count() == 0;
    options->command = words->results();
    exit_status = launch(*options);
  });
}

}  // namespace rf::tools
