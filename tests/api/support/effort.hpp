// Sanitizers slow the tests tenfold, and find what they find in fewer rounds.
#pragma once

namespace rf::test {

// For a number of rounds or bytes.
template <typename Number>
[[nodiscard]] constexpr Number less_if_sanitized(Number amount) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return amount / 4;
#else
  return amount;
#endif
}

}  // namespace rf::test
