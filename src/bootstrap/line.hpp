// A TCP connection that has passed the handshake and carries short frames, on the reactor.
#pragma once

#include "bootstrap/frames.hpp"
#include "os/reactor.hpp"

namespace rf::bootstrap {

// Like all that runs on the reactor, it is used and destroyed under the reactor's lock.
class Line {
 public:
  enum class End : uint8_t {
    kClosed,
    kSilent,     // The peer's host has not been heard from for the keepalive time.
    kMalformed,  // Or on_frame threw RF_ERROR_INTERNAL, as a WireReader does.
  };

  // Either may destroy the line. Nothing follows on_end.
  struct Handlers {
    std::function<void(const Bytes&)> on_frame;
    std::function<void(End)> on_end;
  };

  Line(const os::Service& service, os::Descriptor socket, Duration keepalive, Handlers handlers);
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  // Writes what the socket will still take.
  ~Line();

  // The frames of one turn of the reactor leave together.
  void send(const Bytes& frame);
  void flush();
  // Whether the kernel has all that was sent, or the peer has gone.
  [[nodiscard]] bool is_flushed() const { return unsent_.empty(); }

 private:
  // Outlives the line while a handler runs.
  struct Shared {
    Handlers handlers;
    bool is_over = false;
  };

  void write();
  void read();
  void check_silence();
  void end(End why);

  std::shared_ptr<Shared> shared_;
  os::Descriptor socket_;
  Duration keepalive_;
  FrameDecoder decoder_;
  Bytes unsent_;
  int write_error_ = 0;
  os::Watch watch_;
  os::Timer flusher_;
  os::Timer checker_;
};

}  // namespace rf::bootstrap
