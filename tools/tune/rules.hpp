// From measurements to the rules of a tuning file.
#pragma once

#include <span>

#include "base/tuning_rules.hpp"
#include "tune/row.hpp"

namespace rf::tune {

// The rows are of one job. Each size speaks up to the geometric mean with its neighbours, and the
// outermost for a factor of two beyond.
//
// A new rule outranks the old ones for the same kind of call, and those go that it hides entirely.
void update_rules(std::vector<TuningRule>& rules, std::span<const Row> rows);

}  // namespace rf::tune
