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

// memory starts as zeros. There are at least two ranks, each with a doorbell and with the
// processor on which it was last seen.
[[nodiscard]] std::unique_ptr<Transport> make_transport(std::byte* memory,
                                                        std::span<os::Doorbell> doorbells,
                                                        const std::atomic<uint32_t>* cpus, int rank,
                                                        Protocol protocol);

}  // namespace rf::transport::shm
