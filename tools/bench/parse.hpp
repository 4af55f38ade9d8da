// Turns the words of a command line into values. Each function throws rf::Error for a bad word.
#pragma once

#include <rankfold/rankfold.h>

#include <cstddef>
#include <string_view>

#include "bench/case.hpp"

namespace rf::bench {

// A whole number of bytes with an optional K, M or G (powers of 1024), as in "64K" or "64KiB".
[[nodiscard]] size_t parse_size(std::string_view word);

[[nodiscard]] Collective parse_collective(std::string_view word);

// rankfold's names, and those of nccl-tests.
[[nodiscard]] rf_dtype parse_dtype(std::string_view word);
[[nodiscard]] rf_op parse_op(std::string_view word);

}  // namespace rf::bench
