#include "ops/scatter/variants.hpp"

#include <array>

namespace rf::ops {

std::span<const Variant<ScatterProblem>> scatter_variants() {
  namespace s = scatter;
  static constexpr auto kVariants = std::to_array<Variant<ScatterProblem>>({
      {{"empty", "nothing is updated, and the indices are only checked",
        "scatter_rows --x 1000x0 --indices 65536"},
       s::is_empty,
       nullptr,
       s::plan_empty},
      {{"rows", "contiguous rows; threads own lines, pieces of wide rows, or ranges of rows",
        "scatter_rows --x 100000x128 --indices 65536 --reduction add"},
       s::serves_rows,
       nullptr,
       s::plan_rows},
      {{"grouped_rows", "rows of narrow floats, sorted by destination and rounded once",
        "scatter_rows --x 100000x128 --indices 65536 -d bf16 --reduction add"},
       s::serves_grouped_rows,
       nullptr,
       s::plan_grouped_rows},
      {{"column_tiles", "an outer axis; each thread updates a packed copy of some columns",
        "scatter_elements --x 2048x2048 --indices 2048x2048 --axis 0 --reduction add"},
       s::serves_column_tiles,
       s::suits_column_tiles,
       s::plan_column_tiles},
      {{"widened", "narrow floats, updated in an f32 copy of a part of the table",
        "scatter_elements --x 2048x2048 --indices 2048x2048 --axis 1 -d bf16 --reduction add"},
       s::serves_widened,
       s::suits_widened,
       s::plan_widened},
      {{"private_tables", "integers; threads fill tables of their own, which are then combined",
        "scatter_flat --x 1000 --indices 4000000 -d i32 --reduction add"},
       s::serves_private_tables,
       s::suits_private_tables,
       s::plan_private_tables},
      {{"binned", "updates are first sorted into bins of nearby cells, which threads then own",
        "scatter_flat --x 50000000 --indices 200000 -d bf16 --reduction add"},
       s::serves_binned,
       s::suits_binned,
       s::plan_binned},
      {{"ranges", "few long lines; each thread reads all the indices and owns a range of cells",
        "scatter_flat --x 2000000 --indices 4000000 --reduction add"},
       s::serves_ranges,
       nullptr,
       s::plan_ranges},
      {{"lines", "any strides; threads own whole lines, and update them in place",
        "scatter_elements --x 2048x2048 --indices 2048x2048 --axis 1 --reduction add"},
       s::serves_lines,
       nullptr,
       s::plan_lines},
  });
  return kVariants;
}

}  // namespace rf::ops
