// The command lines of `rankfold explain` for a collective, `rankfold verify` and `rankfold tune`.
#pragma once

#include <CLI/App.hpp>

namespace rf::tools {

// Adds the subcommands. If one is chosen, it runs while app parses and sets exit_status.
void add_catalogue_commands(CLI::App& app, int& exit_status);

}  // namespace rf::tools
