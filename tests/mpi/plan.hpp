// What the ranks agree on for one random call.
#pragma once

#include "calls.hpp"
#include "shapes.hpp"

namespace rf::test {

using Counts = std::vector<int>;

struct Plan {
  Collective collective;
  const Unit* unit = &word_unit();
  MPI_Op op = MPI_OP_NULL;
  int root = 0;
  bool is_in_place = false;
  int grain = 1;              // Every count is a multiple of it.
  std::vector<Counts> units;  // From each rank to each.

  [[nodiscard]] bool reduces() const { return collective >= kReduce; }
  [[nodiscard]] bool is(std::initializer_list<Collective> any) const {
    return std::ranges::count(any, collective) != 0;
  }
  [[nodiscard]] bool has_uneven_sends() const { return is({kScatterv, kAlltoallv, kAlltoallw}); }
  [[nodiscard]] bool has_uneven_receives() const {
    return is({kGatherv, kAllgatherv, kAlltoallv, kAlltoallw});
  }
};

inline void draw_counts(Plan& plan, int ranks, Random& shared) {
  const int limit = shared.one_in(40) ? 40'000 : shared.pick<int>({1, 30, 30, 100, 100, 1500});
  const auto draw = [&] {
    return shared.one_in(8) ? 0 : shared.below(limit / plan.grain + 1) * plan.grain;
  };
  plan.units.assign(ranks, Counts(ranks, draw()));
  for (int from = 0; from < ranks; ++from) {
    for (int to = 0; to < ranks; ++to) {
      int& count = plan.units[from][to];
      if (plan.is({kGatherv, kAllgatherv})) count = to == 0 ? draw() : plan.units[from][0];
      if (plan.is({kScatterv, kReduceScatter})) count = from == 0 ? draw() : plan.units[0][to];
      if (plan.is({kAlltoallv, kAlltoallw})) {
        count = plan.is_in_place && to < from ? plan.units[to][from] : draw();
      }
    }
  }
}

inline Plan draw_plan(Collective collective, int ranks, Random& shared) {
  Plan plan;
  plan.collective = collective;
  plan.root = shared.below(ranks);
  plan.is_in_place = shared.one_in(3) && collective != kBcast;
  if (shared.one_in(plan.reduces() ? 2 : 5)) {
    plan.unit = &shared.pick(predefined_units());
    plan.op = shared.pick(plan.unit->ops);
  } else {
    plan.op = composition();
    const int words = static_cast<int>(shared.pick(word_shapes()).offsets.size());
    plan.grain = plan.reduces() || shared.one_in(2) ? words : kCommonWords;
  }
  draw_counts(plan, ranks, shared);
  return plan;
}

inline Shape draw_shape(const Plan& plan, Random& own) {
  if (plan.unit != &word_unit()) return shape_of(*plan.unit);
  for (;;) {
    const Shape& shape = own.pick(word_shapes());
    const int words = static_cast<int>(shape.offsets.size());
    if (plan.reduces() ? words == plan.grain : plan.grain % words == 0) return shape;
  }
}

}  // namespace rf::test
