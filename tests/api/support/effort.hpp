// Sanitizers slow the tests tenfold, and find what they find in fewer rounds.
#pragma once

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

}  // namespace rf::test
