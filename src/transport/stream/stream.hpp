// An ordered stream of bytes to and from one peer: all that a network has to provide.
#pragma once

#include <memory>

#include "os/reactor.hpp"
#include "os/tcp_socket.hpp"

namespace rf::transport {

// Nothing here blocks. The first four come from any thread, but from one at a time. The last, and
// the destructor, come under the reactor's lock, and may overlap the others on another thread.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  // Takes as much as it has room for, and delivers that without any further call. The room is
  // bounded. It has ended if the peer has gone, and what the peer wrote can then still be read.
  [[nodiscard]] virtual os::Transferred write(std::span<const iovec> pieces) = 0;
  // room is not empty. It has ended after all that the peer wrote, or if the peer is lost.
  [[nodiscard]] virtual os::Transferred read(std::span<std::byte> room) = 0;
  virtual void finish_writing() = 0;
  // Whether what was written would still reach the peer if this process ended now.
  [[nodiscard]] virtual bool is_acknowledged() = 0;

  // Has on_ready run on the reactor for as long as a read or a write, as chosen, would not be in
  // vain. It may also run when neither is so.
  virtual void watch(os::Interest interest) = 0;
};

// Makes the streams of one rank. Used and destroyed under the reactor's lock, after its streams.
class Network {
 public:
  Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  virtual ~Network() = default;

  [[nodiscard]] virtual const char* name() const = 0;

  // socket has passed the handshake, and the peer does the same with its end.
  [[nodiscard]] virtual std::unique_ptr<Stream> open(const os::Service& service,
                                                     os::Descriptor socket,
                                                     os::Reactor::Handler on_ready) = 0;
};

}  // namespace rf::transport
