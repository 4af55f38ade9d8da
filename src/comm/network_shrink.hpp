// One rank's part in all attempts to shrink a communicator that spans hosts.
#pragma once

#include "comm/shrink.hpp"

namespace rf::comm {

class NetworkShrinker {
 public:
  explicit NetworkShrinker(const Established& parent) : parent_(parent), attempts_(parent) {}

  // May be tried again after RF_ERROR_NO_QUORUM or RF_ERROR_ABORTED.
  [[nodiscard]] Established run(const ShrinkRequest& request);

 private:
  [[nodiscard]] std::vector<int> agree(const ShrinkRequest& request);
  [[nodiscard]] Established create(const std::vector<int>& members, Duration timeout) const;

  const Established& parent_;
  Attempts attempts_;
};

}  // namespace rf::comm
