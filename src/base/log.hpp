// Lines on standard error.
#pragma once

#include <string_view>

#include "base/settings.hpp"

namespace rf {

// Writes to standard error in one piece, and raises no SIGPIPE.
void print_for_rank(int rank, std::string_view text);

// Writes one line to standard error if the settings ask for that level.
void log_line(const Settings& settings, LogLevel level, int rank, std::string_view text);

}  // namespace rf
