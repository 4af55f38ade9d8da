// Where the ranks of a job that may span hosts find each other.
#pragma once

#include "bootstrap/tcp_handshake.hpp"

namespace rf::bootstrap {

struct Venue {
  // Either a host and a port, on which rank 0 listens for as long as a creation lasts...
  std::string host{};
  uint16_t port = 0;
  // ...or the addresses of a rendezvous that is already open, best first. Not all need to work.
  std::vector<os::Address> addresses{};
  Ticket ticket{};
  // What to do about a port that is in use.
  std::string advice = "choose another port";

  [[nodiscard]] bool is_standing() const { return !addresses.empty(); }
  [[nodiscard]] std::string text() const;
};

// From "HOST:PORT" or "[IPV6]:PORT". Throws an error that names source.
[[nodiscard]] Venue parse_venue(std::string_view text, std::string_view source);

}  // namespace rf::bootstrap
