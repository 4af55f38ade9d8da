// A sweep as a table, in the columns of nccl-tests, or as JSON. Each text ends with a newline.
#pragma once

#include <string>

#include "bench/sweep.hpp"

namespace rf::bench {

// The sweep must have at least one row.
[[nodiscard]] std::string table_header(const Sweep& sweep);
[[nodiscard]] std::string table_row(const Row& row, int ranks);
[[nodiscard]] std::string table_footer(const Sweep& sweep);
[[nodiscard]] std::string json_document(const Sweep& sweep);

}  // namespace rf::bench
