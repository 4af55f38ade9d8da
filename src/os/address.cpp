#include "os/address.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.hpp"

namespace rf::os {
namespace {

using Family = Address::Family;

constexpr size_t kV4Bytes = 4;

bool is_link_local(const Address& address) {
  return address.family == Family::kV6 && address.ip[0] == 0xFE && (address.ip[1] & 0xC0) == 0x80;
}

}  // namespace

Address Address::from(const sockaddr& address) {
  Address result;
  if (address.sa_family == AF_INET) {
    sockaddr_in v4{};
    std::memcpy(&v4, &address, sizeof v4);
    result = {{}, ntohs(v4.sin_port), Family::kV4};
    std::memcpy(result.ip.data(), &v4.sin_addr, kV4Bytes);
  } else if (address.sa_family == AF_INET6) {
    sockaddr_in6 v6{};
    std::memcpy(&v6, &address, sizeof v6);
    const bool is_v4 = IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr);
    result = {{}, ntohs(v6.sin6_port), is_v4 ? Family::kV4 : Family::kV6};
    const size_t bytes = is_v4 ? kV4Bytes : result.ip.size();
    std::memcpy(result.ip.data(), std::end(v6.sin6_addr.s6_addr) - bytes, bytes);
    if (IN6_IS_ADDR_UNSPECIFIED(&v6.sin6_addr)) result.family = Family::kAny;
  }
  if (result.ip == Address().ip) result.family = Family::kAny;
  return result;
}

bool Address::is_loopback() const {
  if (family == Family::kV4) return ip[0] == IN_LOOPBACKNET;
  return family == Family::kV6 && std::memcmp(ip.data(), &in6addr_loopback, ip.size()) == 0;
}

std::string Address::ip_text() const {
  if (is_any()) return "*";
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  inet_ntop(family == Family::kV4 ? AF_INET : AF_INET6, ip.data(), buffer.data(), buffer.size());
  return buffer.data();
}

std::string Address::text() const {
  return family == Family::kV6 ? fmt::format("[{}]:{}", ip_text(), port)
                               : fmt::format("{}:{}", ip_text(), port);
}

std::optional<Address> parse_address(const std::string& text) {
  Address address;
  if (inet_pton(AF_INET, text.c_str(), address.ip.data()) == 1) {
    address.family = Family::kV4;
  } else if (inet_pton(AF_INET6, text.c_str(), address.ip.data()) == 1) {
    address.family = Family::kV6;
  } else {
    return std::nullopt;
  }
  return address;
}

Resolution resolve(const std::string& host, uint16_t port) {
  if (const std::optional<Address> address = parse_address(host)) {
    return {{address->with_port(port)}, {}};
  }
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first); error != 0) {
    return {{}, gai_strerror(error)};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  Resolution result;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    const Address address = Address::from(*entry->ai_addr).with_port(port);
    if (address.is_any() || is_link_local(address)) continue;
    if (std::ranges::count(result.addresses, address) == 0) result.addresses.push_back(address);
  }
  if (result.addresses.empty()) result.failure = "it has no usable address";
  return result;
}

std::vector<Interface> list_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw_system("list the network interfaces", errno);
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<Interface> interfaces;
  for (const Family family : {Family::kV4, Family::kV6}) {
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
      if (entry->ifa_addr == nullptr || (entry->ifa_flags & IFF_UP) == 0) continue;
      const Address address = Address::from(*entry->ifa_addr);
      if (address.family == family && !is_link_local(address)) {
        interfaces.push_back({entry->ifa_name, address});
      }
    }
  }
  return interfaces;
}

Address find_interface(const std::string& wanted, std::string_view source) {
  const std::optional<Address> numeric = parse_address(wanted);
  std::vector<std::string> choices;
  for (const Interface& each : list_interfaces()) {
    if (each.name == wanted || each.address == numeric) return each.address;
    choices.push_back(fmt::format("{} ({})", each.name, each.address.ip_text()));
  }
  throw_invalid("{} is \"{}\"; valid values are the interfaces that are up, or their addresses: {}",
                source, wanted, fmt::join(choices, ", "));
}

}  // namespace rf::os
