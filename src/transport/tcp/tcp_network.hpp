// Streams that are the very sockets.
#pragma once

#include "transport/stream/stream.hpp"

namespace rf::transport::tcp {

[[nodiscard]] std::unique_ptr<Network> make_network();

}  // namespace rf::transport::tcp
