// Divides a communicator: an all_gather of the colors and keys, and then a join for each color.
#pragma once

#include "comm/communicator.hpp"

namespace rf::comm {

struct SplitRequest {
  int color;
  int key;
  JoinRequest origin;  // The parent's, with the caller's options.
};

// Empty for a negative color. A split is a collective of parent, so whatever it throws has ended
// parent, and names the ranks as parent does.
[[nodiscard]] std::optional<Established> split(Communicator& parent, const SplitRequest& request);

}  // namespace rf::comm
