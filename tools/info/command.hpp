// `rankfold info` and `rankfold doctor`. They share a file because CLI11 is slow to compile.
#pragma once

#include <CLI/App.hpp>

namespace rf::tools {

// Each adds its subcommand. If it is chosen, it runs while app parses and sets exit_status.
void add_info_command(CLI::App& app, int& exit_status);
void add_doctor_command(CLI::App& app, int& exit_status);

}  // namespace rf::tools
