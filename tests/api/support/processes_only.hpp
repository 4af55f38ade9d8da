// For a suite that needs ranks as processes, in a file that is linked with both launchers.
#pragma once

#include <string_view>
#include <vector>

#include "api/support/ranks.hpp"

namespace rf::test {

[[nodiscard]] inline std::vector<const char*> launcher_if_processes() {
  if (std::string_view(launcher_name()) != "Processes") return {};
  return {launcher_name()};
}

#define RUN_WITH_PROCESSES_ONLY(Suite)                  \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite); \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(launcher_if_processes()), launcher_suffix)

}  // namespace rf::test
