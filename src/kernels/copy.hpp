// Copies for blocks that are in another core's cache or in memory.
//
// memcpy does not do: for these sizes glibc uses `rep movsb`, which on some AMD cores runs twenty
// times slower when the two addresses lie a few bytes apart within their pages, as malloc's do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace rf::kernels {

// Shorter copies are best left to memcpy.
inline constexpr size_t kShortestBlockCopy = 2048;

// Where the data probably is, which changes only the speed.
enum class CopyPath : uint8_t {
  kInCache,
  kFromMemory,
  kToMemory,  // The destination will not be read soon, so stores bypass the cache.
};

// The buffers do not overlap, need no alignment, and hold at least kShortestBlockCopy bytes.
using CopyKernel = void (*)(std::byte* destination, const std::byte* source, size_t bytes,
                            CopyPath path);

// For the best instruction set of this processor, or for one of simd_targets().
[[nodiscard]] CopyKernel find_copy_kernel();
[[nodiscard]] CopyKernel find_copy_kernel(std::string_view target);

}  // namespace rf::kernels
