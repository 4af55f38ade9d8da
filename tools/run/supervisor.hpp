// The parent of the ranks. It is a process of its own, in a session of its own, so that it is
// still there to end the job when the process that the user started is killed.
#pragma once

#include <sys/types.h>

#include "bootstrap/launchers/rankfold_run.hpp"
#include "run/launcher.hpp"
#include "run/signals.hpp"

namespace rf::tools {

// Runs the job in a child that launcher has just forked, and exits with the job's status.
[[noreturn]] void supervise(const LaunchOptions& options, const bootstrap::JobPlan& plan,
                            const HeldSignals& signals, pid_t launcher) noexcept;

}  // namespace rf::tools
