// Streams whose data goes through UCX.
#pragma once

#include "transport/stream/stream.hpp"
#include "transport/ucx/worker.hpp"

namespace rf::transport::ucx {

// UCX may use TCP only on the interface of address. If that is any, each stream has the interface
// of its own socket.
[[nodiscard]] std::unique_ptr<Network> make_network(const Module& module,
                                                    const os::Address& address);

}  // namespace rf::transport::ucx
