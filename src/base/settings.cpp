#include "base/settings.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <span>

#include "base/cancellation.hpp"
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
  const std::string_view text = environment_value("RANKFOLD_KEEPALIVE");
  if (text.empty()) return;
  int seconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
  if (error != std::errc() || end != text.end() || seconds < kShortest || seconds > kLongest) {
    throw_invalid("RANKFOLD_KEEPALIVE is \"{}\"; valid values: {} to {} whole seconds", text,
                  kShortest, kLongest);
  }
  keepalive = std::chrono::seconds(seconds);
}

}  // namespace

std::string_view environment_value(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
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
  const std::string_view text = environment_value("RANKFOLD_THREADS");
  if (text.empty() || text == "auto") return 0;
  int threads = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), threads);
  if (error != std::errc() || end != text.end() || threads < 1 || threads > kMaxThreads) {
    throw_invalid("RANKFOLD_THREADS is \"{}\"; valid values: auto, 1 to {}", text, kMaxThreads);
  }
  return threads;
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

void log_line(const Settings& settings, LogLevel level, int rank, std::string_view text) {
  if (level <= settings.log) print_for_rank(rank, text);
}

void print_for_rank(int rank, std::string_view text) {
  const std::string line = fmt::format("rankfold: rank {}: {}\n", rank, text);
  const NoCancellation no_cancellation;
  // A closed pipe must not kill the program.
  sigset_t broken_pipe;
  sigset_t previous;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &previous);
  if (write(STDERR_FILENO, line.data(), line.size()) < 0 && errno == EPIPE) {
    const timespec at_once{};
    sigtimedwait(&broken_pipe, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

}  // namespace rf
