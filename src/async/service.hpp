// The thread that moves non-blocking calls on while the program does other things. There is one for
// the process, from the first such call until the last communicator that made one has gone.
#pragma once

#include "async/queue.hpp"

namespace rf::async {

// May be repeated.
void watch(const std::shared_ptr<Queue>& queue);
void stop_watching(Queue& queue);

// Says that a watched queue has work. Unless that is urgent it may wait half a millisecond, which
// saves a system call for each of many small calls.
void nudge_service(bool is_urgent) noexcept;

}  // namespace rf::async
