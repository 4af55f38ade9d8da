#include "kernels/copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "base/sizes.hpp"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace rf::kernels {

#ifdef __x86_64__

// Memory sets the pace, so the narrow vectors that every x86-64 has will do.
void stream_copy(std::byte* destination, const std::byte* source, size_t bytes) {
  size_t done = std::min(bytes, -reinterpret_cast<uintptr_t>(destination) % kLineBytes);
  std::memcpy(destination, source, done);
  for (; done + kLineBytes <= bytes; done += kLineBytes) {
    const auto* from = reinterpret_cast<const __m128i*>(source + done);
    auto* to = reinterpret_cast<__m128i*>(destination + done);
    for (size_t index = 0; index < kLineBytes / sizeof(__m128i); ++index) {
      _mm_stream_si128(to + index, _mm_loadu_si128(from + index));
    }
  }
  std::memcpy(destination + done, source + done, bytes - done);
  _mm_sfence();
}

#else

// Arm cores notice long runs of stores by themselves.
void stream_copy(std::byte* destination, const std::byte* source, size_t bytes) {
  std::memcpy(destination, source, bytes);
}

#endif

}  // namespace rf::kernels
