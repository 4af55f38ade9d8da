// The gather variants. variants.cpp says in which order they are tried.
#pragma once

#include <memory>

#include "ops/gather/cells.hpp"
#include "ops/variant.hpp"

namespace rf::ops::gather {

// As the functions of a Variant, for cells that are not empty.
struct CellVariant {
  bool (*serves)(const Cells& cells, const Planner& planner);
  bool (*suits)(const Cells& cells, const Planner& planner);
  std::unique_ptr<Work> (*plan)(const Cells& cells, Planner& planner);
};

extern const CellVariant kRegisterTable;
extern const CellVariant kShortLines;
extern const CellVariant kLastAxis;
extern const CellVariant kCachedTable;
extern const CellVariant kWholeRows;
extern const CellVariant kNarrowRows;
extern const CellVariant kColumnTiles;
extern const CellVariant kStrided;

[[nodiscard]] std::unique_ptr<Work> plan_empty(const Cells& cells, Planner& planner);

}  // namespace rf::ops::gather
