#include "base/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <span>

#include "base/error.hpp"
#include "base/signature.hpp"

namespace rf {
namespace {

template <typename Choice>
Choice parse_choice(std::string_view text, std::string_view source,
                    std::span<const char* const> names) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) {
    // Where a name has a comma of its own, commas would not tell the names apart.
    const bool has_lists = std::string_view(names.back()).find(',') != std::string_view::npos;
    throw_invalid("{} is \"{}\"; valid values: {}", source, text,
                  fmt::join(names, has_lists ? "; " : ", "));
  }
  return static_cast<Choice>(found - names.begin());
}

template <typename Choice>
void read_choice(const char* variable, std::span<const char* const> names, Choice& choice) {
  const std::string_view text = environment_value(variable);
  if (!text.empty()) choice = parse_choice<Choice>(text, variable, names);
}

Duration from_positive_seconds(double seconds) {
  constexpr double kCentury = 100.0 * 365 * 24 * 3600;
  if (seconds > kCentury) return kForever;
  return std::chrono::ceil<Duration>(std::chrono::duration<double>(seconds));
}

void read_timeout(Duration& timeout) {
  const std::string_view text = environment_value("RANKFOLD_TIMEOUT");
  if (text.empty()) return;
  if (text == "none") {
    timeout = kForever;
    return;
  }
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
  if (error != std::errc() || end != text.end() || !(seconds > 0)) {
    throw_invalid("RANKFOLD_TIMEOUT is \"{}\"; valid values: a positive number of seconds, none",
                  text);
  }
  timeout = from_positive_seconds(seconds);
}

void read_keepalive(Duration& keepalive) {
  constexpr int kShortest = 2;
  constexpr int kLongest = 24 * 3600;
  const std::optional<int> seconds =
      read_integer("RANKFOLD_KEEPALIVE", kShortest, kLongest, " whole seconds");
  if (seconds) keepalive = std::chrono::seconds(*seconds);
}

}  // namespace

std::string_view environment_value(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<int> read_integer(const char* variable, int lowest, int highest,
                                std::string_view remark) {
  const std::string_view text = environment_value(variable);
  if (text.empty()) return std::nullopt;
  const std::optional<int64_t> value = parse_integer(text);
  if (!value || *value < lowest || *value > highest) {
    throw_invalid("{} is \"{}\"; valid values: {} to {}{}", variable, text, lowest, highest,
                  remark);
  }
  return static_cast<int>(*value);
}

Settings read_settings() {
  Settings settings;
  read_choice("RANKFOLD_TRANSPORT", kTransportNames, settings.transport);
  read_choice("RANKFOLD_PROTOCOL", kProtocolNames, settings.protocol);
  read_choice("RANKFOLD_LOG", kLogLevelNames, settings.log);
  read_timeout(settings.timeout);
  read_keepalive(settings.keepalive);
  settings.network_interface = environment_value("RANKFOLD_INTERFACE");
  settings.host_label = environment_value("RANKFOLD_HOST_LABEL");
  return settings;
}

int read_thread_setting() {
  if (environment_value("RANKFOLD_THREADS") == "auto") return 0;
  return read_integer("RANKFOLD_THREADS", 1, kMaxThreads, ", auto").value_or(0);
}

uint64_t checksum_of(std::string_view text) {
  uint64_t checksum = 0;
  for (const char letter : text) checksum = scramble(checksum ^ static_cast<uint8_t>(letter));
  return checksum;
}

TransportChoice parse_transport(std::string_view text, std::string_view source) {
  return parse_choice<TransportChoice>(text, source, kTransportNames);
}

Protocol parse_protocol(std::string_view text, std::string_view source) {
  return parse_choice<Protocol>(text, source, kProtocolNames);
}

Duration parse_timeout(double seconds, Duration fallback) {
  if (seconds == 0) return fallback;
  if (seconds == RF_NO_TIMEOUT) return kForever;
  if (!(seconds > 0)) {
    throw_invalid("options.timeout_seconds is {}; it must be positive, 0 or RF_NO_TIMEOUT",
                  seconds);
  }
  return from_positive_seconds(seconds);
}

}  // namespace rf
