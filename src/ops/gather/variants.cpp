#include "ops/gather/variants.hpp"

#include <array>

namespace rf::ops {
namespace gather {
namespace {

template <const CellVariant& Of>
constexpr Variant<GatherProblem> on_cells(const VariantInfo& info) {
  return {info,
          [](const GatherProblem& problem, const Planner& planner) {
            return !is_empty(problem, planner) && Of.serves(arrange_cells(problem), planner);
          },
          [](const GatherProblem& problem, const Planner& planner) {
            return Of.suits == nullptr || Of.suits(arrange_cells(problem), planner);
          },
          [](const GatherProblem& problem, Planner& planner) {
            return Of.plan(arrange_cells(problem), planner);
          }};
}

constexpr std::array kVariants = {
    Variant<GatherProblem>{{"empty", "nothing to copy; the indices are still checked",
                            "gather --x 1000x0 --indices 1000000"},
                           is_empty,
                           nullptr,
                           plan_empty},
    on_cells<kWholeRows>({"whole_rows", "copies rows, fetched ahead, and streams a large output",
                          "gather --x 200000x128 --indices 65536"}),
    on_cells<kRegisterTable>({"register_table", "looks up a tiny table with byte shuffles",
                              "gather --x 16 --indices 1000000 --index-dtype i32"}),
    on_cells<kCachedTable>({"cached_table", "reads a table that stays in cache, with no fetching",
                            "gather --x 4096 --indices 1000000"}),
    on_cells<kLastAxis>({"last_axis", "gathers vectors from one row while it fetches the next",
                         "gather --x 4096x4096 --indices 1024 --axis 1"}),
    on_cells<kColumnTiles>({"column_tiles", "packs a few columns at a time, to keep them in cache",
                            "gather_elements --x 2048x2048 --indices 2048x2048"}),
    on_cells<kNarrowRows>({"narrow_rows", "moves elements or short rows, each fetched ahead",
                           "gather --x 1000000x3 --indices 500000"}),
    on_cells<kStrided>({"strided", "moves elements with any strides, in tiles if they cross",
                        "gather --x 20000x128 --x-strides 256,2 --indices 8192"}),
};

}  // namespace
}  // namespace gather

std::span<const Variant<GatherProblem>> gather_variants() { return gather::kVariants; }

}  // namespace rf::ops
