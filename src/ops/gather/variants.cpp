#include "ops/gather/variants.hpp"

#include <array>

namespace rf::ops {
namespace gather {
namespace {

template <const CellVariant& Of>
constexpr Variant<Cells> listed(const VariantInfo& info) {
  const auto serves = [](const Cells& cells, const Planner& planner) {
    return !cells.empty() && Of.serves(cells, planner);
  };
  const auto suits = [](const Cells& cells, const Planner& planner) {
    return Of.suits == nullptr || Of.suits(cells, planner);
  };
  return {info, serves, suits,
          [](const Cells& cells, Planner& planner) { return Of.plan(cells, planner); }};
}

constexpr std::array kVariants = {
    Variant<Cells>{{"empty", "nothing to copy; the indices are still checked",
                    "gather --x 1000x0 --indices 1000000"},
                   [](const Cells& cells, const Planner&) { return cells.empty(); },
                   nullptr,
                   plan_empty},
    listed<kWholeRows>({"whole_rows", "copies rows, fetched ahead, and streams a large output",
                        "gather --x 200000x128 --indices 65536"}),
    listed<kRegisterTable>({"register_table", "looks up a tiny table with byte shuffles",
                            "gather --x 16 --indices 1000000 --index-dtype i32"}),
    listed<kShortLines>({"short_lines", "joins short lines of indices into long ones",
                         "gather_elements --x 100000x64 --indices 100000x8 --axis 1"}),
    listed<kCachedTable>(
        {"cached_table", "reads a table that stays in cache", "gather --x 4096 --indices 1000000"}),
    listed<kLastAxis>({"last_axis", "gathers vectors from one row while it fetches the next",
                       "gather --x 4096x4096 --indices 1024 --axis 1"}),
    listed<kColumnTiles>({"column_tiles", "packs a few columns at a time, to keep them in cache",
                          "gather_elements --x 2048x2048 --indices 2048x2048"}),
    listed<kNarrowRows>({"narrow_rows", "moves elements or short rows, many in flight at once",
                         "gather --x 1000000x3 --indices 500000"}),
    listed<kStrided>({"strided", "moves elements with any strides, in tiles if they cross",
                      "gather --x 20000x128 --x-strides 256,2 --indices 8192"}),
};

}  // namespace
}  // namespace gather

std::span<const Variant<gather::Cells>> gather_variants() { return gather::kVariants; }

}  // namespace rf::ops
