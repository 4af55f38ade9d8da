// The settings that users choose through options or the environment.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.hpp"

namespace rf {

inline constexpr int kMaxRanks = 1024;
inline constexpr int kMaxThreads = 256;

// Each list of names is in the order of its enumeration.
enum class TransportChoice : uint8_t { kAuto, kShm, kTcp, kUcx, kShmAndTcp, kShmAndUcx };
inline constexpr std::array kTransportNames = {"auto", "shm", "tcp", "ucx", "shm,tcp", "shm,ucx"};

[[nodiscard]] constexpr bool shares_memory(TransportChoice choice) {
  return choice != TransportChoice::kTcp && choice != TransportChoice::kUcx;
}
[[nodiscard]] constexpr bool uses_ucx(TransportChoice choice) {
  return choice == TransportChoice::kUcx || choice == TransportChoice::kShmAndUcx;
}

enum class Protocol : uint8_t { kAuto, kLl, kLl128, kSimple, kDirect };
inline constexpr std::array kProtocolNames = {"auto", "ll", "ll128", "simple", "direct"};

enum class LogLevel : uint8_t { kOff, kError, kInfo };
inline constexpr std::array kLogLevelNames = {"off", "error", "info"};

struct Tuning;

struct Settings {
  TransportChoice transport = TransportChoice::kAuto;
  Protocol protocol = Protocol::kAuto;
  LogLevel log = LogLevel::kOff;
  Duration timeout = std::chrono::minutes(10);  // Or kForever.
  // The list that forces and excludes algorithms, in one spelling for each meaning.
  std::string algorithm = "auto";
  bool relaxed = false;
  std::shared_ptr<const Tuning> tuning{};  // Or null.
  // How long a host may be silent before it counts as cut off.
  Duration keepalive = std::chrono::seconds(20);
  // Either may be empty. The interface is checked only when it is needed.
  std::string network_interface{};
  std::string host_label{};
};

// The value of an environment variable; empty if it is not set.
[[nodiscard]] std::string_view environment_value(const char* variable);

// Empty unless all of text is a number.
[[nodiscard]] std::optional<int64_t> parse_integer(std::string_view text);
// Empty if the variable is not set. If it is out of range, the error names it and adds the remark.
[[nodiscard]] std::optional<int> read_integer(const char* variable, int lowest, int highest,
                                              std::string_view remark = "");

// Reads the variables that name no algorithm; algorithms::configure adds the others. An empty one
// counts as unset.
[[nodiscard]] Settings read_settings();

// RANKFOLD_THREADS, or 0 for auto.
[[nodiscard]] int read_thread_setting();

// By which ranks compare their settings.
[[nodiscard]] uint64_t checksum_of(std::string_view text);

// Each throws an error that names source and lists the valid values.
[[nodiscard]] TransportChoice parse_transport(std::string_view text, std::string_view source);
[[nodiscard]] Protocol parse_protocol(std::string_view text, std::string_view source);

// A timeout_seconds field of the C ABI: positive, 0 for fallback, or RF_NO_TIMEOUT.
[[nodiscard]] Duration parse_timeout(double seconds, Duration fallback);

}  // namespace rf
