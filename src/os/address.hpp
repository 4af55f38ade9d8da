// IP addresses, and the interfaces of this host that have them.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rf::os {

// It may travel between hosts as it is, and any bits make a usable one.
struct Address {
  // kAny stands for all addresses of a host, of both families.
  enum class Family : uint16_t { kAny, kV4, kV6 };

  std::array<uint8_t, 16> ip{};
  uint16_t port = 0;
  Family family = Family::kAny;

  [[nodiscard]] static Address loopback() { return {{127, 0, 0, 1}, 0, Family::kV4}; }
  [[nodiscard]] static Address from(const sockaddr& address);

  [[nodiscard]] Address with_port(uint16_t other) const { return {ip, other, family}; }
  [[nodiscard]] bool is_any() const { return family != Family::kV4 && family != Family::kV6; }
  [[nodiscard]] bool is_loopback() const;

  // "10.0.0.1", "fd00::1" or "*".
  [[nodiscard]] std::string ip_text() const;
  // "10.0.0.1:80" or "[fd00::1]:80".
  [[nodiscard]] std::string text() const;

  bool operator==(const Address&) const = default;
};

// Empty unless text is an address in numbers.
[[nodiscard]] std::optional<Address> parse_address(const std::string& text);

struct Resolution {
  std::vector<Address> addresses;
  std::string failure;  // If there are none.
};

// May take as long as the name service does.
[[nodiscard]] Resolution resolve(const std::string& host, uint16_t port);

struct Interface {
  std::string name;
  Address address;
};

// One for each address of an interface that is up, IPv4 first. Link-local IPv6 addresses are left
// out, since they mean nothing without the name of an interface on the other host.
[[nodiscard]] std::vector<Interface> list_interfaces();

// The first address of the interface with that name or address. Throws an error that names source
// and lists the interfaces.
[[nodiscard]] Address find_interface(const std::string& wanted, std::string_view source);

}  // namespace rf::os
