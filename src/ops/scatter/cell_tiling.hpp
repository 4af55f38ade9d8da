// How the variants that update cell by cell divide a problem.
#pragma once

#include <cstdint>
#include <memory>

#include "ops/scatter/walk.hpp"
#include "ops/variant.hpp"

namespace rf::ops::scatter {

// The loop of lines that is divided into tiles, and the others.
struct CellShape {
  explicit CellShape(const Loops& loops);

  Loops batch;
  Loop line = kOnce;
  Loops outer_steps;
  Loop step;
  // Whether the updates of neighbouring lines are nearer in memory than those of one line.
  bool across = false;
  // Whether the batch is a few small loops that lie inside the loop of lines.
  bool inner_batch = false;
};

// A unit of work is some neighbouring lines of one batch, and one owner's range of them.
struct CellTiling {
  int threads = 1;
  int64_t lines = 1;
  int owners = 1;
  // If not 0, a unit is updated in a private copy, whose cells have this width.
  int64_t copy_width = 0;
  // Whether a unit's cells are one run of bytes in the table, and its lines are walked one by one.
  bool contiguous = false;
};

[[nodiscard]] std::unique_ptr<Work> plan_cells(const ScatterProblem& problem,
                                               const CellTiling& tiling, Planner& planner);

}  // namespace rf::ops::scatter
