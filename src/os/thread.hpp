// Starts the library's own threads.
#pragma once

#include <functional>
#include <thread>

namespace rf::os {

// The thread has all signals blocked, so it never takes one that is meant for the program. name has
// at most 15 characters.
[[nodiscard]] std::thread start_thread(const char* name, const std::function<void()>& body);

}  // namespace rf::os
