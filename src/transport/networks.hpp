// The list of networks.
#pragma once

#include "base/settings.hpp"
#include "transport/stream/stream.hpp"

namespace rf::transport {

// address is where the rank listens, or any. The reactor is not locked, and outlives the result.
// Throws RF_ERROR_UNSUPPORTED if this build or host lacks what choice needs.
[[nodiscard]] std::unique_ptr<Network> make_network(TransportChoice choice,
                                                    const os::Address& address,
                                                    os::Reactor& reactor);

}  // namespace rf::transport
