// The id that a caller hands round to make a communicator.
#pragma once

#include <rankfold/rankfold.h>

#include "bootstrap/job_key.hpp"

namespace rf::bootstrap {

[[nodiscard]] rf_unique_id make_unique_id();

// Throws if the id is damaged, or was made where this process cannot reach.
[[nodiscard]] JobKey open_unique_id(const rf_unique_id& id);

}  // namespace rf::bootstrap
