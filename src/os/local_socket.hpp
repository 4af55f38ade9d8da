// Non-blocking packet sockets in Linux's abstract namespace: they reach only this host, leave no
// file behind, and can carry descriptors.
#pragma once

#include <poll.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/clock.hpp"
#include "os/descriptor.hpp"

namespace rf::os {

// Empty if the name is taken.
[[nodiscard]] Descriptor listen_local(std::string_view name);

// Empty if nobody listens there, or the listener is swamped or belongs to another user.
[[nodiscard]] Descriptor connect_local(std::string_view name);

// Whether somebody listens there, swamped or not.
[[nodiscard]] bool is_listening(std::string_view name);

// Empty if no process of this user is waiting. Those of other users are dropped.
[[nodiscard]] Descriptor accept_local(const Descriptor& listener);

// False if the connection is broken.
[[nodiscard]] bool send_packet(const Descriptor& socket, std::span<const std::byte> packet,
                               const Descriptor* attachment = nullptr);

enum class Receipt : uint8_t { kNothingYet, kReceived, kBroken };

// A packet of any other size than the buffer's counts as kBroken. An attachment goes into an
// empty descriptor.
[[nodiscard]] Receipt receive_packet(const Descriptor& socket, std::span<std::byte> packet,
                                     Descriptor* attachment = nullptr);

// Returns when a socket has an event, at a signal, or at the limit.
void wait_for_sockets(std::span<pollfd> sockets, Duration limit);

template <typename Packet>
[[nodiscard]] std::span<const std::byte> bytes_of(const Packet& packet) {
  return std::as_bytes(std::span(&packet, 1));
}

template <typename Packet>
[[nodiscard]] std::span<std::byte> writable_bytes_of(Packet& packet) {
  return std::as_writable_bytes(std::span(&packet, 1));
}

}  // namespace rf::os
