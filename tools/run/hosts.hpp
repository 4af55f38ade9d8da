// The launchers of a job, one on each host, meet before any starts a rank.
#pragma once

#include "bootstrap/launchers/rankfold_run.hpp"
#include "run/launcher.hpp"

namespace rf::tools {

// Returns once all hosts have come, with the rendezvous closed and no other thread left. Signals
// keep their usual effect meanwhile. Throws rf::Error.
[[nodiscard]] bootstrap::JobPlan plan_job(const LaunchOptions& options);

}  // namespace rf::tools
