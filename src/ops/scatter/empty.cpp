// No cell can be updated, since there are no updates or the axis is empty. A bad index is still an
// error.
#include "ops/scatter/guarded_work.hpp"
#include "ops/scatter/variants.hpp"

namespace rf::ops::scatter {
namespace {

class OnlyCheck final : public GuardedWork {
 public:
  OnlyCheck(const ScatterProblem& problem, Planner& planner)
      : GuardedWork(problem, planner, 64,
                    volume(problem.loops) == 0 ? Guarding::kNeedless : Guarding::kBeforehand) {}

 private:
  bool apply(const Operands& /*operands*/, const Team& /*team*/) const override { return true; }
};

}  // namespace

bool is_empty(const ScatterProblem& problem, const Planner& /*planner*/) {
  return problem.count == 0 || problem.rule.bound == 0;
}

std::unique_ptr<Work> plan_empty(const ScatterProblem& problem, Planner& planner) {
  planner.needs.threads = threads_for(problem, planner);
  // With no cells to save, the guard checks every index.
  ScatterProblem without_cells = problem;
  without_cells.width = 0;
  return std::make_unique<OnlyCheck>(without_cells, planner);
}

}  // namespace rf::ops::scatter
