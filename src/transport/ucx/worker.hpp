// All that the library and its UCX module know of each other. The module shares no code or state
// with the library, and throws only the standard library's exceptions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace rf::transport::ucx {

using Token = std::array<uint64_t, 2>;

struct PacketHeader {
  Token token;        // The receiver's.
  uint64_t position;  // Of the data, in the sender's stream.
  uint64_t consumed;  // How much the sender has read of the receiver's stream.
};

// Of data. With its headers, a packet fits one segment of UCX's TCP transport.
inline constexpr size_t kLongestPacket = size_t{63} * 1024;

// The way to another worker. It is never closed before its own worker is, because UCX pairs the
// endpoints of two workers by the order in which each side made them.
class Route {
 public:
  [[nodiscard]] virtual bool has_room() const = 0;
  // Holds owner for as long as UCX may read data.
  virtual void send(const PacketHeader& header, std::span<const std::byte> data,
                    const std::shared_ptr<const void>& owner) = 0;
  // Empty while it works.
  [[nodiscard]] virtual const std::string& failure() const = 0;

 protected:
  ~Route() = default;
};

// Is called from within the worker and its routes, and must not call them.
class Receiver {
 public:
  // From anybody who can reach the worker, and in any order.
  virtual void on_packet(const PacketHeader& header, std::span<const std::byte> data) noexcept = 0;
  virtual void on_route_failure() noexcept = 0;

 protected:
  ~Receiver() = default;
};

// It and its routes are for one thread at a time, and never block.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  virtual ~Worker() = default;

  [[nodiscard]] virtual std::span<const std::byte> address() const = 0;
  [[nodiscard]] virtual Route& route_to(std::span<const std::byte> address) = 0;

  // Says whether anything happened.
  virtual bool progress() = 0;
  // Has descriptor() become readable when there is more to do. False if there is already.
  [[nodiscard]] virtual bool arm() = 0;
  [[nodiscard]] virtual int descriptor() const = 0;
};

// Where UCX may use TCP.
struct Site {
  std::string interface;
  bool is_ipv6 = false;

  auto operator<=>(const Site&) const = default;
};

// To be raised with every change to this file.
inline constexpr uint32_t kModuleRevision = 2;

struct Module {
  uint32_t revision;
  const char* (*ucx_version)();
  std::unique_ptr<Worker> (*make_worker)(const Site& site, Receiver& receiver);
};

// The name of the module's one symbol, which is a Module.
inline constexpr const char* kModuleSymbol = "rankfold_ucx_module";

}  // namespace rf::transport::ucx
