// Each algorithm's entries, one for each collective that it serves.
#pragma once

#include "algorithms/algorithm.hpp"

namespace rf::algorithms {

[[nodiscard]] std::span<const Entry> one_shot();
[[nodiscard]] std::span<const Entry> two_shot();

}  // namespace rf::algorithms
