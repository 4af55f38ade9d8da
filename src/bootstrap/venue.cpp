#include "bootstrap/venue.hpp"

#include <fmt/format.h>

#include <charconv>

#include "base/error.hpp"

namespace rf::bootstrap {

std::string Venue::text() const {
  if (!is_standing()) {
    return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                               : fmt::format("[{}]:{}", host, port);
  }
  std::vector<std::string> parts;
  parts.reserve(addresses.size());
  for (const os::Address& address : addresses) parts.push_back(address.text());
  return fmt::format("{}", fmt::join(parts, " or "));
}

Venue parse_venue(std::string_view text, std::string_view source) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const std::string_view digits = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  const bool has_brackets = host.starts_with('[') && host.ends_with(']');
  if (has_brackets) host = host.substr(1, host.size() - 2);
  uint16_t port = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), port);
  if (error != std::errc() || end != digits.end() || port == 0 || host.empty() ||
      (!has_brackets && host.find(':') != std::string_view::npos)) {
    throw_invalid(
        "{} is \"{}\"; valid values: HOST:PORT or [IPV6]:PORT, with a port from 1 to 65535", source,
        text);
  }
  return {.host = std::string(host), .port = port};
}

}  // namespace rf::bootstrap
