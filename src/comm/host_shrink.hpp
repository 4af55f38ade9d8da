// How the survivors of a communicator on one host agree on a smaller one, and create it.
#pragma once

#include "comm/shrink.hpp"

namespace rf::comm {

// One rank's part in all attempts to shrink a communicator on one host.
class Shrinker {
 public:
  explicit Shrinker(const Established& parent)
      : parent_(*parent.membership), origin_(parent.request), attempts_(parent) {}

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
  [[noreturn]] void withdraw(const Error& error);

  const Membership& parent_;
  const JoinRequest& origin_;
  Attempts attempts_;
  int round_ = 0;
};

}  // namespace rf::comm
