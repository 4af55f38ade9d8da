// The `rankfold` command.
#include <fmt/core.h>
#include <rankfold/rankfold.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/signature.hpp"
#include "bench/command.hpp"
#include "catalogue/commands.hpp"
#include "hlo/command.hpp"
#include "info/command.hpp"
#include "run/command.hpp"
#include "syntax/source.hpp"
#include "tensor/command.hpp"

namespace {

constexpr int kUsageError = 2;

int report(const char* message, int exit_status) {
  std::fprintf(stderr, "rankfold: %s\n", message);
  return exit_status;
}

int exit_status_for(rf_status status) {
  return status == RF_ERROR_INVALID_ARGUMENT ? kUsageError : EXIT_FAILURE;
}

// CLI11 calls a misspelt subcommand a missing one.
std::string explain_usage_error(const CLI::App* app, const CLI::Error& error) {
  std::vector<std::string> unknown = app->remaining(true);
  std::erase(unknown, "--");
  const std::string problem =
      unknown.empty() ? error.what() : fmt::format("unknown argument '{}'", unknown.front());
  return fmt::format("rankfold: {}\nRun with --help for more information.\n", problem);
}

// With no name at all, explain lists the indexed ops' variants.
bool names_nothing(rf::tensor_tool::Words words) {
  return (words.empty() || words[0].starts_with('-')) &&
         std::ranges::none_of(words, [](std::string_view word) {
           return word == "-n" || word == "-h" || word == "--help" ||
                  rf::find_collective(word) != nullptr;
         });
}

// The indexed ops have flags of their own, and read them as they read the variants' examples.
bool run_indexed_op(int argc, char** argv) {
  using rf::tensor_tool::Command;
  if (argc < 2) return false;
  const std::string_view name = argv[1];
  const std::vector<std::string_view> words(argv + 2, argv + argc);
  if (name != "explain" && name != "bench") return false;
  if (!rf::tensor_tool::asks_for_indexed_op(words) &&
      !(name == "explain" && names_nothing(words))) {
    return false;
  }
  rf::tensor_tool::run_command(name == "bench" ? Command::kBench : Command::kExplain, words);
  return true;
}

int run(int argc, char** argv) {
  if (run_indexed_op(argc, argv)) return EXIT_SUCCESS;
  CLI::App app("Collectives that are fast, repeatable to the bit, and report failures by rank",
               "rankfold");
  app.set_version_flag("--version", fmt::format("rankfold {}", rf_version()));
  app.failure_message(explain_usage_error);

  int exit_status = EXIT_SUCCESS;
  rf::tools::add_run_command(app, exit_status);
  rf::tools::add_bench_command(app, exit_status);
  rf::tools::add_catalogue_commands(app, exit_status);
  rf::tools::add_doctor_command(app, exit_status);
  rf::tools::add_hlo_command(app, exit_status);
  rf::tools::add_info_command(app, exit_status);
  app.require_subcommand(1);
  if (argc <= 1) {
    std::fputs(app.help().c_str(), stderr);
    return kUsageError;
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kUsageError;
  }
  return exit_status;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const rf::Error& error) {
    return report(error.what(), exit_status_for(error.status()));
  } catch (const rf::hlo::LocatedFailure& error) {
    // It starts with its place, as editors expect.
    std::fprintf(stderr, "%s\n", error.what());
    return exit_status_for(static_cast<rf_status>(error.status()));
  } catch (const rf::hlo::Failure& error) {
    return report(error.what(), exit_status_for(static_cast<rf_status>(error.status())));
  } catch (const std::exception& error) {
    return report(error.what(), EXIT_FAILURE);
  }
}
