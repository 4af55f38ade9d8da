// Makes a communicator's settings. Only here can the names of algorithms be checked.
#pragma once

#include <rankfold/rankfold.h>

#include "base/settings.hpp"

namespace rf::algorithms {

// What options leave open comes from the environment.
[[nodiscard]] Settings configure(const rf_comm_options& options = {});

// What options leave open stays as in settings, which are the parent's of a split or a dup.
[[nodiscard]] Settings configure(const rf_comm_options& options, Settings settings);

}  // namespace rf::algorithms
