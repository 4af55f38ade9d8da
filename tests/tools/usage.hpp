// What a command must do with a good command line, and with a bad one.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tools/shell.hpp"

namespace rf::test {

inline std::string output_of(const std::string& script) {
  const Outcome run = run_script(script);
  EXPECT_EQ(run.status, 0) << script << '\n' << run.errors;
  return run.output;
}

// Each case is the rest of the script, and a phrase of the error.
inline void expect_usage_errors(const std::string& start,
                                std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [rest, phrase] : cases) {
    const Outcome run = run_script(start + rest);
    EXPECT_EQ(run.status, 2) << rest;
    EXPECT_EQ(run.output, "") << rest;
    EXPECT_THAT(run.errors, testing::HasSubstr(phrase)) << rest;
  }
}

}  // namespace rf::test
