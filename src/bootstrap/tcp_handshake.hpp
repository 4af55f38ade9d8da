// The three packets that open every TCP connection. Their format is the same in all releases.
//
//     listener -> caller   a Greeting, with a challenge
//     caller -> listener   a Request and a challenge of its own, signed with the listener's
//     listener -> caller   an Answer, signed with the caller's challenge; zeros for a bad Request
//
// The listener signs nothing for a caller that has not proven the key.
#pragma once

#include "bootstrap/handshake.hpp"
#include "os/tcp_socket.hpp"

namespace rf::bootstrap {

struct Greeting {
  static constexpr std::array kMagic = {'r', 'a', 'n', 'k', 'f', 'o', 'l', 'd'};

  std::array<char, 8> magic = kMagic;
  Digest challenge{};
};

// Tells the jobs at one rendezvous apart. It is no secret.
using Ticket = std::array<std::byte, 16>;

enum class Purpose : uint32_t { kMeeting, kControl, kCollectives, kSends };

struct Request {
  static constexpr std::string_view kRole = "caller";

  Purpose purpose = Purpose::kMeeting;
  uint32_t reserved = 0;
  Ticket ticket{};
  uint64_t communicator = 0;
  uint64_t birth = 0;  // Names the split or shrink that makes it.
  int32_t from = 0;
  int32_t to = 0;
};

enum class Reply : uint32_t {
  kAdmitted,
  kUnknown,    // The communicator does not exist there yet.
  kDuplicate,  // A connection in the other direction takes its place.
  kShunned,    // The caller has been declared cut off.
  kGone,       // The communicator no longer exists there, or never will.
};

struct Answer {
  static constexpr std::string_view kRole = "listener";

  Reply reply = Reply::kUnknown;
  uint32_t reserved = 0;
};

// Collects one packet from a stream, and reads nothing beyond it.
template <typename Packet>
struct Incoming {
  Packet packet{};
  size_t bytes = 0;

  [[nodiscard]] bool is_complete() const { return bytes == sizeof packet; }
  os::Transferred read(const os::Descriptor& socket) {
    const os::Transferred result =
        os::read_tcp(socket, std::as_writable_bytes(std::span(&packet, 1)).subspan(bytes));
    bytes += result.bytes;
    return result;
  }
};

// A new connection has room for all of them, so failure means that it has ended.
template <typename Packet>
bool send_whole(const os::Descriptor& socket, const Packet& packet) {
  return os::write_tcp(socket, std::as_bytes(std::span(&packet, 1))).bytes == sizeof packet;
}

}  // namespace rf::bootstrap
