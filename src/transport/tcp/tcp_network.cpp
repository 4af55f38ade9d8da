#include "transport/tcp/tcp_network.hpp"

namespace rf::transport::tcp {
namespace {

class TcpStream final : public Stream {
 public:
  TcpStream(const os::Service& service, os::Descriptor socket, os::Reactor::Handler on_ready)
      : socket_(std::move(socket)), watch_(service, socket_.get(), std::move(on_ready), {}) {}

  os::Transferred write(std::span<const iovec> pieces) override {
    return os::write_tcp(socket_, pieces);
  }
  os::Transferred read(std::span<std::byte> room) override { return os::read_tcp(socket_, room); }
  void finish_writing() override { os::finish_writing(socket_); }
  bool is_acknowledged() override { return os::is_acknowledged(socket_); }
  void watch(os::Interest interest) override { watch_.set(interest); }

 private:
  os::Descriptor socket_;
  os::Watch watch_;
};

class TcpNetwork final : public Network {
 public:
  [[nodiscard]] const char* name() const override { return "tcp"; }

  std::unique_ptr<Stream> open(const os::Service& service, os::Descriptor socket,
                               os::Reactor::Handler on_ready) override {
    return std::make_unique<TcpStream>(service, std::move(socket), std::move(on_ready));
  }
};

}  // namespace

std::unique_ptr<Network> make_network() { return std::make_unique<TcpNetwork>(); }

}  // namespace rf::transport::tcp
