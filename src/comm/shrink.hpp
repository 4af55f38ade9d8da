// How the survivors of a communicator agree on a smaller one, and create it.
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
[[nodiscard]] Error already_shrunk_error();

// One rank's part in all attempts to shrink a communicator on one host.
class Shrinker {
 public:
  explicit Shrinker(const Established& parent)
      : parent_(*parent.membership), origin_(parent.request) {}

  // May be tried again after RF_ERROR_NO_QUORUM or RF_ERROR_ABORTED.
  [[nodiscard]] Established run(const ShrinkRequest& request);

 private:
  struct Census {
    std::vector<int> members;
    std::vector<int> awaited;
    int living = 0;  // Ranks that are not proven dead.
  };

  void vote(const Ballot& ballot, const ShrinkRequest& request, engine::Patience& patience);
  [[nodiscard]] Census take_census(const Ballot& ballot) const;
  [[nodiscard]] std::optional<Established> create(const std::vector<int>& members,
                                                  Duration timeout);
  [[nodiscard]] Error explain_no_quorum(const Ballot& ballot) const;
  [[nodiscard]] bool was_aborted() const;
  [[noreturn]] void withdraw(const Error& error);

  const Membership& parent_;
  const JoinRequest& origin_;
  int round_ = 0;
  uint32_t aborts_before_ = 0;
  std::optional<Error> final_error_;
};

}  // namespace rf::comm
