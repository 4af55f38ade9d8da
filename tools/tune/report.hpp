// The table that compares the default algorithm with the best. Each text ends with a newline.
#pragma once

#include <span>
#include <string>

#include "tune/row.hpp"

namespace rf::tune {

[[nodiscard]] std::string table_header(const algorithms::Topology& topology);
[[nodiscard]] std::string table_row(const Row& row);
// There is at least one row.
[[nodiscard]] std::string table_footer(std::span<const Row> rows);

}  // namespace rf::tune
