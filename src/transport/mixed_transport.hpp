// Reaches the ranks of this host by one transport, and all others by another.
#pragma once

#include <memory>

#include "base/placement.hpp"
#include "transport/transport.hpp"

namespace rf::transport {

// near numbers the ranks of this host from 0, and takes messages as long as far does.
[[nodiscard]] std::unique_ptr<Transport> make_mixed_transport(std::unique_ptr<Transport> near,
                                                              std::unique_ptr<RemoteTransport> far,
                                                              const Placement& placement, int rank);

}  // namespace rf::transport
