// Non-blocking TCP sockets. None raises SIGPIPE, and reads and writes are no cancellation points.
#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <span>

#include "base/clock.hpp"
#include "os/address.hpp"
#include "os/descriptor.hpp"

namespace rf::os {

// Opening throws if the process has no descriptor left even at its hard limit.
struct Opened {
  Descriptor socket;
  int error = 0;  // An errno value, if there is no socket.
};

// Port 0 picks a free one.
[[nodiscard]] Opened listen_tcp(const Address& address);
// Empty if nobody is waiting.
[[nodiscard]] Descriptor accept_tcp(const Descriptor& listener);
// A later failure shows in the first read. Once it has connected, finish_connecting must follow.
[[nodiscard]] Opened begin_connecting(const Address& address);
void finish_connecting(const Descriptor& socket);
// After ECONNREFUSED: whether that came by ICMP, and so from a firewall and not the host's TCP.
[[nodiscard]] bool was_rejected_on_the_way(const Descriptor& socket);

[[nodiscard]] Address local_address(const Descriptor& socket);

struct Transferred {
  size_t bytes = 0;  // 0 if the socket would have blocked, or has ended.
  bool has_ended = false;
  int error = 0;  // 0 at an orderly end.
};

[[nodiscard]] Transferred read_tcp(const Descriptor& socket, std::span<std::byte> room);
[[nodiscard]] Transferred write_tcp(const Descriptor& socket, std::span<const std::byte> data);
[[nodiscard]] Transferred write_tcp(const Descriptor& socket, std::span<const iovec> pieces);

// The peer reads an end after all that was written.
void finish_writing(const Descriptor& socket);
// Whether the peer's kernel has all that was written.
[[nodiscard]] bool is_acknowledged(const Descriptor& socket);

// Has the kernel probe the idle connection, and end it if the peer's kernel is silent for limit.
void keep_alive(const Descriptor& socket, Duration limit);
// The same verdict on a connection with data under way, which the kernel would retry for a quarter
// of an hour. TCP_USER_TIMEOUT will not do: it also gives up on a stopped peer's full buffer.
[[nodiscard]] bool has_fallen_silent(const Descriptor& socket, Duration limit);

}  // namespace rf::os
