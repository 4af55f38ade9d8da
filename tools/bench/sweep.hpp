// Measures a list of cases, out of place and in place.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "bench/measure.hpp"

namespace rf::bench {

struct Row {
  Case subject;
  Measurement out_of_place;
  std::optional<Measurement> in_place{};
};

struct Sweep {
  int ranks = 0;
  int processors = 0;
  std::vector<Row> rows{};

  [[nodiscard]] uint64_t wrong() const;
  [[nodiscard]] int exit_status() const { return wrong() == 0 ? 0 : 1; }
};

// Every rank calls this and gets the same result. on_row sees the sweep after each new row.
[[nodiscard]] Sweep run_sweep(Backend& backend, std::span<const Case> cases, const Budget& budget,
                              const std::function<void(const Sweep&)>& on_row);

}  // namespace rf::bench
