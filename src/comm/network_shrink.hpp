// One rank's part in all attempts to shrink a communicator that spans hosts.
#pragma once

#include "comm/shrink.hpp"

namespace rf::comm {

class NetworkShrinker {
 public:
  explicit NetworkShrinker(const Established& parent) : parent_(parent) {}

  // May be tried again after RF_ERROR_NO_QUORUM or RF_ERROR_ABORTED.
  [[nodiscard]] Established run(const ShrinkRequest& request);

 private:
  [[nodiscard]] std::vector<int> agree(const ShrinkRequest& request);
  [[nodiscard]] Established create(const std::vector<int>& members, Duration timeout) const;
  [[nodiscard]] bool was_aborted() const;

  const Established& parent_;
  uint32_t aborts_before_ = 0;
  std::optional<Error> final_error_;
};

}  // namespace rf::comm
