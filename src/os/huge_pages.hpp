// Asks for huge pages, and tells whether an address of this process lies on one.
#pragma once

#include <cstddef>

#include "base/sizes.hpp"

namespace rf::os {

inline constexpr size_t kHugePageBytes = 2 * kMiB;

// For those that lie wholly in this private memory. Fresh memory then faults in much faster.
void ask_for_huge_pages(const std::byte* memory, size_t bytes);

// False also where the system does not say, as before Linux 6.7. Takes a few system calls.
[[nodiscard]] bool is_on_huge_page(const void* address);

}  // namespace rf::os
