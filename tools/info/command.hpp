// `rankfold info`.
#pragma once

#include <CLI/App.hpp>

namespace rf::tools {

// Adds the subcommand. If it is chosen, it runs while app parses and sets exit_status.
void add_info_command(CLI::App& app, int& exit_status);

}  // namespace rf::tools
