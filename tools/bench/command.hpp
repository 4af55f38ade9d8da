// `rankfold bench`: times and checks one collective over a range of sizes.
#pragma once

#include <CLI/App.hpp>

namespace rf::tools {

// When the subcommand runs, it sets exit_status or throws rf::Error.
void add_bench_command(CLI::App& app, int& exit_status);

}  // namespace rf::tools
