// Valid calls of every kind, on dense tensors and views, for real and miniature machines.
#pragma once

#include <cstdint>
#include <functional>

#include "indexed/support/trial.hpp"

namespace rf::test {

// Gives a number from 0 to count - 1. Lower numbers make simpler calls, which guides shrinking.
using Pick = std::function<int64_t(int64_t count)>;

[[nodiscard]] IndexedTrial random_trial(ops::Op op, const Pick& pick);

}  // namespace rf::test
