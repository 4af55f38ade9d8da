#include "os/tcp_socket.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace rf::os {
namespace {

using Family = Address::Family;

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

union SocketAddress {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

SocketAddress to_native(const Address& address) {
  SocketAddress native{.v6 = {}};
  if (address.family == Family::kV4) {
    native.v4 = {AF_INET, htons(address.port), {}, {}};
    std::memcpy(&native.v4.sin_addr, address.ip.data(), sizeof native.v4.sin_addr);
  } else {
    native.v6 = {AF_INET6, htons(address.port), 0, in6addr_any, 0};
    if (!address.is_any()) std::memcpy(&native.v6.sin6_addr, address.ip.data(), address.ip.size());
  }
  return native;
}

void set_option(const Descriptor& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

// The usual soft limit of 1,024 is too few for the rendezvous of a large job.
bool raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= limit.rlim_max) return false;
  limit.rlim_cur = std::min(limit.rlim_max, 2 * limit.rlim_cur + 1);
  return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

template <typename Open>
Opened open_with(const Open& open) {
  Descriptor socket;
  int error = 0;
  do {
    const ForkShield shield;
    socket = shield.adopt(open());
    error = socket ? 0 : errno;
  } while (error == EMFILE && raise_descriptor_limit());
  if (error == EMFILE || error == ENFILE || error == ENOMEM || error == ENOBUFS) {
    throw_system("open a TCP socket", error);
  }
  if (socket) set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  return {std::move(socket), error};
}

Opened open_socket(Family family) {
  const int domain = family == Family::kV4 ? AF_INET : AF_INET6;
  Opened opened = open_with([&] { return socket(domain, SOCK_STREAM | kSocketFlags, 0); });
  // Else the closed connections of the last job would keep a port taken for a minute.
  if (opened.socket) set_option(opened.socket, SOL_SOCKET, SO_REUSEADDR, 1);
  return opened;
}

void keep_icmp_errors(const Descriptor& socket, bool keep) {
  set_option(socket, IPPROTO_IP, IP_RECVERR, keep ? 1 : 0);
  set_option(socket, IPPROTO_IPV6, IPV6_RECVERR, keep ? 1 : 0);
}

Transferred judge(long result) {
  if (result >= 0) return {static_cast<size_t>(result)};
  if (errno == EAGAIN || errno == EINTR) return {};
  return {0, true, errno};
}

}  // namespace

Opened listen_tcp(const Address& address) {
  Opened opened = open_socket(address.family);
  if (!opened.socket && address.is_any()) return listen_tcp({{}, address.port, Family::kV4});
  if (!opened.socket) return opened;
  if (address.is_any()) set_option(opened.socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  const SocketAddress native = to_native(address);
  if (bind(opened.socket.get(), &native.any, sizeof native) != 0 ||
      listen(opened.socket.get(), SOMAXCONN) != 0) {
    return {{}, errno};
  }
  return opened;
}

Descriptor accept_tcp(const Descriptor& listener) {
  return open_with([&] { return accept4(listener.get(), nullptr, nullptr, kSocketFlags); }).socket;
}

Opened begin_connecting(const Address& address) {
  Opened opened = open_socket(address.family);
  if (!opened.socket) return opened;
  keep_icmp_errors(opened.socket, true);
  const SocketAddress native = to_native(address);
  if (connect(opened.socket.get(), &native.any, sizeof native) != 0 && errno != EINPROGRESS) {
    return {{}, errno};
  }
  // A socket that is given the very port which it calls connects to itself.
  if (local_address(opened.socket) == address) return {{}, ECONNREFUSED};
  return opened;
}

// Or any passing ICMP error would end the connection.
void finish_connecting(const Descriptor& socket) { keep_icmp_errors(socket, false); }

bool was_rejected_on_the_way(const Descriptor& socket) {
  msghdr message{};
  return recvmsg(socket.get(), &message, MSG_ERRQUEUE) >= 0;
}

Address local_address(const Descriptor& socket) {
  SocketAddress native{.v6 = {}};
  socklen_t length = sizeof native;
  getsockname(socket.get(), &native.any, &length);
  return Address::from(native.any);
}

Transferred read_tcp(const Descriptor& socket, std::span<std::byte> room) {
  const long result = syscall(SYS_recvfrom, socket.get(), room.data(), room.size(), 0, 0, 0);
  return result == 0 ? Transferred{0, true} : judge(result);
}

Transferred write_tcp(const Descriptor& socket, std::span<const std::byte> data) {
  return judge(syscall(SYS_sendto, socket.get(), data.data(), data.size(), MSG_NOSIGNAL, 0, 0));
}

Transferred write_tcp(const Descriptor& socket, std::span<const iovec> pieces) {
  if (pieces.size() == 1) {
    return write_tcp(socket,
                     {static_cast<const std::byte*>(pieces[0].iov_base), pieces[0].iov_len});
  }
  msghdr message{};
  message.msg_iov = const_cast<iovec*>(pieces.data());
  message.msg_iovlen = pieces.size();
  return judge(syscall(SYS_sendmsg, socket.get(), &message, MSG_NOSIGNAL));
}

void finish_writing(const Descriptor& socket) { shutdown(socket.get(), SHUT_WR); }

bool is_acknowledged(const Descriptor& socket) {
  int bytes = 0;
  return ioctl(socket.get(), SIOCOUTQ, &bytes) != 0 || bytes == 0;
}

void keep_alive(const Descriptor& socket, Duration limit) {
  const int seconds = static_cast<int>(std::chrono::ceil<std::chrono::seconds>(limit).count());
  const int interval = std::max(1, seconds / 5);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, std::max(1, seconds / interval - 1));
}

bool has_fallen_silent(const Descriptor& socket, Duration limit) {
  tcp_info info{};
  socklen_t length = sizeof info;
  if (getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &length) != 0) return false;
  const std::chrono::milliseconds silence(
      std::min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv));
  // A full buffer is probed at long intervals, so one probe may just be on its way.
  return info.tcpi_state != TCP_SYN_SENT && silence > limit &&
         (info.tcpi_retransmits > 0 || info.tcpi_probes > 1);
}

}  // namespace rf::os
