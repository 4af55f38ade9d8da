// The JSON form of tuning rules. docs/tuning.md describes it.
#pragma once

#include <span>
#include <string_view>

#include "base/tuning_rules.hpp"

namespace rf::algorithms {

// Throws RF_ERROR_INVALID_ARGUMENT, naming source, the file and what is wrong with it.
[[nodiscard]] Tuning load_tuning(const std::string& path, std::string_view source);

// The text of a file.
[[nodiscard]] std::string format_tuning(std::span<const TuningRule> rules, std::string_view about);

}  // namespace rf::algorithms
