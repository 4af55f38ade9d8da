#include "os/local_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace rf::os {
namespace {

class Address {
 public:
  explicit Address(std::string_view name) {
    address_.sun_family = AF_UNIX;
    // A leading zero byte selects the abstract namespace.
    const size_t copied = name.copy(&address_.sun_path[1], sizeof address_.sun_path - 1);
    length_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + copied);
  }

  // Each gives 0 or an errno value.
  [[nodiscard]] int bind(const Descriptor& socket) const {
    return ::bind(socket.get(), get(), length_) == 0 ? 0 : errno;
  }
  [[nodiscard]] int connect(const Descriptor& socket) const {
    return ::connect(socket.get(), get(), length_) == 0 ? 0 : errno;
  }

 private:
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

  sockaddr_un address_{};
  socklen_t length_;
};

// The ancillary data that carries one descriptor.
struct Control {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> bytes{};

  void attach_to(msghdr& message) {
    message.msg_control = bytes.data();
    message.msg_controllen = CMSG_LEN(sizeof(int));
  }
};

Descriptor open_socket() {
  Descriptor socket =
      ForkShield().adopt(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) throw_system("open a socket", errno);
  return socket;
}

bool peer_is_this_user(const Descriptor& socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
         peer.uid == geteuid();
}

}  // namespace

Descriptor listen_local(std::string_view name) {
  Descriptor socket = open_socket();
  const int error = Address(name).bind(socket);
  if (error == EADDRINUSE) return {};
  if (error != 0) throw_system("name a local socket", error);
  if (listen(socket.get(), SOMAXCONN) != 0) throw_system("listen on a local socket", errno);
  return socket;
}

Descriptor connect_local(std::string_view name) {
  Descriptor socket = open_socket();
  const int error = Address(name).connect(socket);
  if (error == ECONNREFUSED || error == EAGAIN || error == EINTR) return {};
  if (error != 0) throw_system("connect to a local socket", error);
  return peer_is_this_user(socket) ? std::move(socket) : Descriptor();
}

bool is_listening(std::string_view name) {
  const int error = Address(name).connect(open_socket());
  return error == 0 || error == EAGAIN;
}

Descriptor accept_local(const Descriptor& listener) {
  Descriptor socket =
      ForkShield().adopt(accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (socket) return peer_is_this_user(socket) ? std::move(socket) : Descriptor();
  if (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR) return {};
  throw_system("accept a connection", errno);
}

bool send_packet(const Descriptor& socket, std::span<const std::byte> packet,
                 const Descriptor* attachment) {
  iovec data{const_cast<std::byte*>(packet.data()), packet.size()};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  Control control;
  if (attachment != nullptr) {
    control.attach_to(message);
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof(int));
    const int number = attachment->get();
    std::memcpy(CMSG_DATA(header), &number, sizeof number);
  }
  return std::cmp_equal(sendmsg(socket.get(), &message, MSG_NOSIGNAL), packet.size());
}

Receipt receive_packet(const Descriptor& socket, std::span<std::byte> packet,
                       Descriptor* attachment) {
  iovec data{packet.data(), packet.size()};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  Control control;
  if (attachment != nullptr) control.attach_to(message);
  const ForkShield shield;
  const ssize_t length = recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC | MSG_TRUNC);
  if (length < 0)
    return errno == EAGAIN || errno == EINTR ? Receipt::kNothingYet : Receipt::kBroken;

  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (attachment != nullptr && header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(header), sizeof number);
    *attachment = shield.adopt(number);
  }
  return std::cmp_equal(length, packet.size()) ? Receipt::kReceived : Receipt::kBroken;
}

void wait_for_sockets(std::span<pollfd> sockets, Duration limit) {
  const timespec timeout = to_timespec(limit);
  if (ppoll(sockets.data(), sockets.size(), &timeout, nullptr) < 0 && errno != EINTR) {
    throw_system("wait for a socket", errno);
  }
}

}  // namespace rf::os
