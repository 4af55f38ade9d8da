// The transport between ranks that share memory.
#pragma once

#include <memory>

#include "base/settings.hpp"
#include "os/doorbell.hpp"
#include "transport/transport.hpp"

namespace rf::transport::shm {

// The memory that all ranks together need.
[[nodiscard]] size_t shared_bytes(int ranks);

// That of the transport which these arguments would make.
[[nodiscard]] size_t max_message_bytes(int ranks, Protocol protocol);

// memory starts as zeros. There is one doorbell for each rank, and at least two ranks.
[[nodiscard]] std::unique_ptr<Transport> make_transport(std::byte* memory,
                                                        std::span<os::Doorbell> doorbells, int rank,
                                                        Protocol protocol);

}  // namespace rf::transport::shm
