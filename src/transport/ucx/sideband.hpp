// What a UCX stream says over its authenticated socket: a greeting, and at last a closing. The
// socket itself ends when the peer has gone.
//
// The closing repeats all that the peer has not confirmed. UCX delivers only while both processes
// run, whereas the kernel delivers this even if the writer exits while the reader is stopped.
#pragma once

#include <optional>
#include <vector>

#include "os/tcp_socket.hpp"
#include "transport/ucx/worker.hpp"

namespace rf::transport::ucx {

struct Remark {
  enum class Kind : uint64_t { kGreeting, kClosing };

  struct Head {
    Kind kind;
    Token token{};          // Of a greeting: what packets for its sender must bear.
    uint64_t position = 0;  // Of a closing: where its body starts in the stream.
  };

  Head head;
  std::vector<std::byte> body;  // A worker's address, or the end of the stream.
};

class Sideband {
 public:
  explicit Sideband(os::Descriptor socket) : socket_(std::move(socket)) {}

  [[nodiscard]] const os::Descriptor& socket() const { return socket_; }

  void say(const Remark::Head& head, std::span<const std::byte> body);
  void flush();
  [[nodiscard]] bool has_backlog() const { return !unsent_.empty(); }

  // The next remark, once all of it has come.
  [[nodiscard]] std::optional<Remark> listen();
  // The peer has gone, or talks nonsense.
  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  struct Preamble {
    Remark::Head head;
    uint64_t body_bytes;
  };

  // Says whether room is full. done counts from call to call.
  bool fill(std::span<std::byte> room, size_t& done);

  os::Descriptor socket_;
  std::vector<std::byte> unsent_;
  Preamble preamble_{};
  size_t preamble_done_ = 0;
  std::vector<std::byte> body_;
  size_t body_done_ = 0;
  bool has_ended_ = false;
};

}  // namespace rf::transport::ucx
