// Sanitizers slow the tests tenfold, and find what they find in fewer rounds.
#pragma once

#include <cstddef>

namespace rf::test {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

// For a number of rounds or bytes.
template <typename Number>
[[nodiscard]] constexpr Number less_if_sanitized(Number amount) {
  return kSanitized ? amount / 4 : amount;
}

// For the cases of a list that are much alike. A stride of 3 does not line up with powers of two.
[[nodiscard]] constexpr bool is_skipped_if_sanitized(size_t index) {
  return kSanitized && index % 3 != 0;
}

}  // namespace rf::test
