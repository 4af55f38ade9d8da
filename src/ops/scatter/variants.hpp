// The parts of each entry in the list of variants. A suits_ or plan_ function needs a problem that
// its variant serves.
#pragma once

#include <memory>

#include "ops/variant.hpp"

namespace rf::ops::scatter {

using Test = bool(const ScatterProblem& problem, const Planner& planner);
using Maker = std::unique_ptr<Work>(const ScatterProblem& problem, Planner& planner);

Test is_empty;
Maker plan_empty;

Test serves_rows;
Maker plan_rows;

Test serves_grouped_rows;
Maker plan_grouped_rows;

Test serves_column_tiles, suits_column_tiles;
Maker plan_column_tiles;

Test serves_widened, suits_widened;
Maker plan_widened;

Test serves_private_tables, suits_private_tables;
Maker plan_private_tables;

Test serves_binned, suits_binned;
Maker plan_binned;

Test serves_ranges;
Maker plan_ranges;

Test serves_lines;
Maker plan_lines;

}  // namespace rf::ops::scatter
