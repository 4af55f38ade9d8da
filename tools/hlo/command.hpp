// `rankfold hlo`.
#pragma once

#include <CLI/App.hpp>

namespace rf::tools {

void add_hlo_command(CLI::App& app, int& exit_status);

}  // namespace rf::tools
