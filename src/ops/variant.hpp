// A variant is one way to run a family of problems. Each family has one list of them for each kind
// of memory, which drives the planner, the tests and the benchmarks.
#pragma once

#include <memory>
#include <span>

#include "ops/call.hpp"
#include "ops/gather/cells.hpp"
#include "ops/planner.hpp"
#include "ops/problems.hpp"
#include "ops/team.hpp"

namespace rf::ops {

// A problem, bound to its kernels. It holds no addresses and never changes.
class Work {
 public:
  virtual ~Work() = default;

  // Returns false if an index is outside under RF_INDEX_ERROR. A scatter has then changed nothing.
  [[nodiscard]] virtual bool run(const Buffers& buffers, const Team& team) const = 0;
};

struct VariantInfo {
  const char* name;
  const char* summary;
  // Arguments of `rankfold explain` and `rankfold bench` for which this variant is chosen.
  const char* example;
};

template <typename Problem>
struct Variant {
  VariantInfo info;
  // Whether it gives the right result, within the limit on scratch.
  bool (*serves)(const Problem& problem, const Planner& planner);
  // Whether it is a good choice for a problem that it serves. Null means always.
  bool (*suits)(const Problem& problem, const Planner& planner);
  std::unique_ptr<Work> (*plan)(const Problem& problem, Planner& planner);
};

// The first that serves and suits a problem is chosen. Some variant does, for every problem.
[[nodiscard]] std::span<const Variant<gather::Cells>> gather_variants();
[[nodiscard]] std::span<const Variant<ScatterProblem>> scatter_variants();
[[nodiscard]] std::span<const Variant<PoolProblem>> pool_variants();
[[nodiscard]] std::span<const Variant<GatherProblem>> device_gather_variants();
[[nodiscard]] std::span<const Variant<ScatterProblem>> device_scatter_variants();
[[nodiscard]] std::span<const Variant<PoolProblem>> device_pool_variants();

}  // namespace rf::ops
