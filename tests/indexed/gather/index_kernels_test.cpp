// The index kernels against resolve_index, with bounds that no test tensor could have.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <limits>

#include "indexed/support/data.hpp"
#include "indexed/support/trial.hpp"
#include "kernels/targets.hpp"

namespace rf::test {
namespace {

constexpr int64_t kLargestShort = std::numeric_limits<int32_t>::max();

int64_t edge_index(int64_t bound, Random& random) {
  const std::array<int64_t, 8> edges = {0,          bound,         -bound,   2 * bound,
                                        -2 * bound, kLargestShort, 1L << 32, INT64_MAX};
  return static_cast<int64_t>(edges[random() % edges.size()] + (random() % 3) - 1);
}

template <typename Position>
void expect_positions(ops::Planner& planner, const kernels::IndexRule& rule,
                      const std::byte* indices, int64_t stride, std::vector<int64_t> expected) {
  constexpr Position kUntouched = -7;
  const int64_t count = std::ssize(expected);
  const bool inside = std::ranges::count(expected, kernels::kOutside) == 0;
  const auto dtype = static_cast<uint8_t>(rule.dtype);
  std::vector<Position> found(count + 1, kUntouched);
  expected.push_back(kUntouched);
  auto* resolve = planner.kernel(kernels::kResolveIndices,
                                 {.index_dtype = dtype, .offset_bits = 8 * sizeof(Position)});
  auto* check = planner.kernel(kernels::kCheckIndices, {.index_dtype = dtype});
  EXPECT_EQ(resolve(rule, indices, stride, count, found.data()), inside);
  EXPECT_EQ(check(rule, indices, stride, count), inside);
  EXPECT_TRUE(std::ranges::equal(found, expected));
}

void try_random_indices(ops::Planner& planner, Random& random) {
  const auto one_of = [&](std::initializer_list<int64_t> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const int64_t bound = one_of({0, 1, 1000, kLargestShort, kLargestShort + 1, 3L << 30, 1L << 40});
  const kernels::IndexRule rule{
      static_cast<rf_dtype>(one_of({RF_I32, RF_U32, RF_I64})),
      static_cast<rf_out_of_range>(random() % (bound == 0 ? RF_INDEX_CLAMP : RF_INDEX_UNCHECKED)),
      random() % 2 == 0, bound};
  const int64_t count = 1 + static_cast<int64_t>(random() % one_of({40, 1700}));
  const int64_t stride = one_of({1, 1, 1, 0, -1, 3});
  const ops::Layout layout = make_layout(rule.dtype, {count}, {stride});
  const Storage storage(layout, random);
  const auto cell = [&](int64_t i) { return storage.data() + (i * stride * layout.width()); };
  const int64_t one_edge_in = one_of({2, count});
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index =
        random() % one_edge_in == 0
            ? edge_index(bound, random)
            : static_cast<int64_t>(random() % std::clamp<int64_t>(bound, 1, kLargestShort));
    std::memcpy(cell(i), &index, layout.width());
  }
  std::vector<int64_t> expected(count);
  for (int64_t i = 0; i < count; ++i) {
    expected[i] = kernels::resolve_index(rule, kernels::load_index(rule.dtype, cell(i)));
  }
  SCOPED_TRACE(fmt::format("{} {} indices, stride {}, bound {}, {}, negative_indices {}", count,
                           find_dtype(rule.dtype)->name, stride, bound,
                           ops::kOutOfRangeNames[rule.out_of_range], rule.negative_indices));
  expect_positions<int64_t>(planner, rule, storage.data(), stride, expected);
  if (bound <= kLargestShort) {
    expect_positions<int32_t>(planner, rule, storage.data(), stride, expected);
  }
}

TEST(IndexKernels, AgreeWithTheRuleAtEveryEdge) {
  for (const std::string& target : kernels::simd_targets()) {
    SCOPED_TRACE(target);
    const ops::KernelTable table(kernels::find_target(target));
    ops::Planner planner({.kernels = &table});
    Random random(kernels::find_target(target));
    for (int call = 0; call < 4000 && !HasFailure(); ++call) try_random_indices(planner, random);
  }
}

}  // namespace
}  // namespace rf::test
