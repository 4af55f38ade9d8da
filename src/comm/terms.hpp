// The settings on which the ranks of a communicator must agree, since each plans on its own.
#pragma once

#include <optional>
#include <string>

#include "base/settings.hpp"
#include "bootstrap/handshake.hpp"

namespace rf::comm {

[[nodiscard]] bootstrap::Terms make_terms(const Settings& settings);

struct Difference {
  const char* what;
  std::string first;
  std::string second;
};

// Safe for any bits, since they may come from a peer.
[[nodiscard]] std::optional<Difference> find_difference(const bootstrap::Terms& first,
                                                        const bootstrap::Terms& second);

}  // namespace rf::comm
