// The id that a caller hands round to make a communicator.
#pragma once

#include <rankfold/rankfold.h>

#include <optional>

#include "bootstrap/venue.hpp"

namespace rf::bootstrap {

// With an address, the id leads to this process's standing rendezvous there.
[[nodiscard]] rf_unique_id make_unique_id(const std::optional<os::Address>& address = {});

struct OpenedId {
  JobKey key;
  std::optional<Venue> venue;  // Empty for an id that is good on one host.
};

// Throws if the id is damaged, or was made where this process cannot reach.
[[nodiscard]] OpenedId open_unique_id(const rf_unique_id& id);

}  // namespace rf::bootstrap
