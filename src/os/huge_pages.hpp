// Tells what size of page lies behind an address of this process.
#pragma once

namespace rf::os {

// False also where the system does not say, as before Linux 6.7. Takes a few system calls.
[[nodiscard]] bool is_on_huge_page(const void* address);

}  // namespace rf::os
