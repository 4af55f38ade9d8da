// The process's worker threads. They start on first need, sleep when idle, and run only where the
// calling thread may. A forked child starts its own.
#pragma once

#include <rankfold/rankfold.h>

#include <cstdint>

namespace rf::os {

// An rf_parallel_for. The caller runs every task that no worker has taken, so it does them all if
// the pool is busy with another call or cannot start a thread.
void run_on_pool(int32_t count, rf_task task, void* context);

}  // namespace rf::os
