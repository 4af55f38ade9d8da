// Standard output for commands, which fail if their output is lost.
#pragma once

#include <cerrno>
#include <cstdio>
#include <string>

#include "base/error.hpp"

namespace rf::tools {

inline void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw_system("write the output", errno);
  }
}

}  // namespace rf::tools
