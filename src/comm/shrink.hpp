// What shrinking on one host and shrinking across hosts have in common.
#pragma once

#include "comm/establish.hpp"

namespace rf::comm {

struct ShrinkRequest {
  Duration timeout;
  std::vector<int> exclude;
  bool allow_minority;
};

// Checks the options of a communicator of size ranks.
[[nodiscard]] ShrinkRequest read_shrink_options(const rf_shrink_options* given, int size,
                                                Duration default_timeout);

// A deadline that only had to tell present ranks from absent ones may be too short for creation.
inline constexpr Duration kShortestCreationTime = std::chrono::seconds(2);

[[nodiscard]] Error excluded_error(int rank);
[[nodiscard]] Error no_quorum_error(const std::vector<int>& present,
                                    const std::vector<int>& missing);

// What one rank remembers from one attempt to shrink a communicator to the next.
class Attempts {
 public:
  explicit Attempts(const Established& parent) : parent_(parent) {}

  // Throws if there may be no more.
  void begin() {
    if (final_error_) throw Error(*final_error_);
    aborts_before_ = count_aborts();
  }
  // Whether this rank has aborted since then.
  [[nodiscard]] bool was_aborted() const { return count_aborts() != aborts_before_; }

  // After either of these there may be no more.
  void succeed() {
    final_error_.emplace(RF_ERROR_INVALID_ARGUMENT, "comm has already been shrunk");
  }
  [[noreturn]] void fail_for_good(const Error& error) { throw Error(final_error_.emplace(error)); }

 private:
  [[nodiscard]] uint32_t count_aborts() const { return parent_.board().own().aborts.load(); }

  const Established& parent_;
  uint32_t aborts_before_ = 0;
  std::optional<Error> final_error_;
};

}  // namespace rf::comm
