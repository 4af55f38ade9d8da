// Names by which processes can tell that they are in the same place. Each is empty if unknown.
#pragma once

#include <string>

namespace rf::os {

// The same under one running kernel.
[[nodiscard]] std::string kernel_identity();

// The same for threads that local sockets connect: under one kernel, in one network namespace.
[[nodiscard]] std::string network_identity();

}  // namespace rf::os
