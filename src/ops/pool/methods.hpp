// The ways to pool, which variants.cpp chooses between.
#pragma once

#include <memory>

#include "ops/pool/tiling.hpp"
#include "ops/variant.hpp"

namespace rf::ops::pool {

// Each method has a test of what it serves, and a plan. The problem is not empty.
[[nodiscard]] bool serves_global_runs(const PoolProblem& problem);
[[nodiscard]] std::unique_ptr<Work> plan_global_runs(const PoolProblem& problem, Planner& planner);

[[nodiscard]] bool serves_global_pixels(const PoolProblem& problem);
[[nodiscard]] std::unique_ptr<Work> plan_global_pixels(const PoolProblem& problem,
                                                       Planner& planner);

[[nodiscard]] bool serves_small_rows(const PoolProblem& problem);
[[nodiscard]] std::unique_ptr<Work> plan_small_rows(const PoolProblem& problem, Planner& planner);

[[nodiscard]] bool serves_small_pixels(const PoolProblem& problem);
[[nodiscard]] std::unique_ptr<Work> plan_small_pixels(const PoolProblem& problem, Planner& planner);

// Tiles serve everything, but LineOf::kPixels is for pixels of at most kWidestPixelBytes.
inline constexpr int64_t kWidestPixelBytes = 2 * kLineBytes;
[[nodiscard]] std::unique_ptr<Work> plan_tiles(const PoolProblem& problem, LineOf line,
                                               Planner& planner);

}  // namespace rf::ops::pool
