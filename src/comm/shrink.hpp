// How the survivors of a communicator agree on a smaller one, and create it.
#pragma once

#include "comm/join.hpp"

namespace rf::comm {

struct ShrinkRequest {
  Duration timeout;
  std::vector<int> exclude;
  bool allow_minority;
};

// Checks the options of a communicator of size ranks.
[[nodiscard]] ShrinkRequest read_shrink_options(const rf_shrink_options* given, int size,
                                                Duration default_timeout);

// One rank's part in all attempts to shrink one communicator.
class Shrinker {
 public:
  // origin is how parent was joined.
  Shrinker(const Membership& parent, const JoinRequest& origin)
      : parent_(parent), origin_(origin) {}

  // May be tried again after RF_ERROR_NO_QUORUM or RF_ERROR_ABORTED.
  [[nodiscard]] Joined run(const ShrinkRequest& request);

 private:
  struct Census {
    std::vector<int> members;
    std::vector<int> awaited;
    int living = 0;  // Ranks that are not proven dead.
  };

  void vote(const Ballot& ballot, const ShrinkRequest& request, engine::Patience& patience);
  [[nodiscard]] Census take_census(const Ballot& ballot) const;
  [[nodiscard]] std::optional<Joined> create(const std::vector<int>& members, Duration timeout);
  [[nodiscard]] Error no_quorum_error(const Ballot& ballot) const;
  [[nodiscard]] bool was_aborted() const;
  [[noreturn]] void withdraw(const Error& error);

  const Membership& parent_;
  const JoinRequest& origin_;
  int round_ = 0;
  uint32_t aborts_before_ = 0;
  std::optional<Error> final_error_;
};

}  // namespace rf::comm
