// The gather variants that work on cells. variants.cpp says in which order they are tried.
#pragma once

#include <memory>

#include "kernels/gather/gather_kernels.hpp"
#include "ops/gather/cells.hpp"
#include "ops/variant.hpp"

namespace rf::ops::gather {

// As the functions of a Variant.
struct CellVariant {
  bool (*serves)(const Cells& cells, const Planner& planner);
  bool (*suits)(const Cells& cells, const Planner& planner);
  std::unique_ptr<Work> (*plan)(const Cells& cells, Planner& planner);
};

extern const CellVariant kRegisterTable;
extern const CellVariant kLastAxis;
extern const CellVariant kCachedTable;
extern const CellVariant kWholeRows;
extern const CellVariant kNarrowRows;
extern const CellVariant kColumnTiles;
extern const CellVariant kStrided;

[[nodiscard]] bool is_empty(const GatherProblem& problem, const Planner& planner);
[[nodiscard]] std::unique_ptr<Work> plan_empty(const GatherProblem& problem, Planner& planner);

// Whether gather_lanes serves the cells, and that kernel.
[[nodiscard]] bool fits_lanes(const Cells& cells, const Planner& planner);
[[nodiscard]] kernels::Gather* lane_kernel(const Cells& cells, Planner& planner);

}  // namespace rf::ops::gather
