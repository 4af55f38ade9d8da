// Copies for data that will not be read again soon.
#pragma once

#include <cstddef>

namespace rf::kernels {

// As memcpy, but the destination bypasses the cache where the processor can do that, which saves
// reading it first. Neither pointer needs any alignment.
void stream_copy(std::byte* destination, const std::byte* source, size_t bytes);

}  // namespace rf::kernels
