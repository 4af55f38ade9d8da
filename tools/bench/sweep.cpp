#include "bench/sweep.hpp"

namespace rf::bench {

uint64_t Sweep::wrong() const {
  uint64_t total = 0;
  for (const Row& row : rows) {
    total += row.out_of_place.wrong + (row.in_place ? row.in_place->wrong : 0);
  }
  return total;
}

Sweep run_sweep(Backend& backend, std::span<const Case> cases, const Budget& budget,
                const std::function<void(const Sweep&)>& on_row) {
  Fence fence(backend);
  Sweep sweep{.ranks = backend.size(), .processors = fence.processors()};
  for (const Case& subject : cases) {
    Row row{subject, measure(backend, fence, subject, budget)};
    if (describe(subject.collective).has_in_place) {
      Case in_place = subject;
      in_place.in_place = true;
      row.in_place = measure(backend, fence, in_place, budget);
    }
    sweep.rows.push_back(row);
    on_row(sweep);
  }
  return sweep;
}

}  // namespace rf::bench
