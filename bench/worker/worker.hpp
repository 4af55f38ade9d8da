// The program that compare.py starts as each rank, whichever library it is linked against.
#pragma once

#include <memory>

#include "bench/backend.hpp"

namespace rf::bench {

// Joins the job. Each build of the program defines this for its library.
[[nodiscard]] std::unique_ptr<Backend> make_backend();

}  // namespace rf::bench
