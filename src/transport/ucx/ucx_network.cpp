#include "transport/ucx/ucx_network.hpp"

#include <sys/random.h>

#include <algorithm>
#include <utility>

#include "transport/ucx/channel.hpp"
#include "transport/ucx/hub.hpp"
#include "transport/ucx/sideband.hpp"

namespace rf::transport::ucx {
namespace {

// For the socket to show that UCX could not connect only because the peer has gone.
constexpr Duration kExcuseTime = std::chrono::seconds(1);

Token make_token() {
  Token token{};
  if (getentropy(token.data(), sizeof token) != 0) throw_system("get random bytes", errno);
  return token;
}

class UcxStream final : public Stream, private Spoke {
 public:
  UcxStream(Hub& hub, const os::Service& service, os::Descriptor socket,
            os::Reactor::Handler on_ready)
      : hub_(hub),
        on_fault_(service.on_fault),
        sideband_(std::move(socket)),
        socket_watch_(service, sideband_.socket().get(), [this] { serve_socket(); }),
        ready_timer_(service,
                     [this, handler = std::move(on_ready)] {
                       repeat_while_ready();
                       handler();
                     }),
        excuse_timer_(service, [this] { blame_ucx(); }) {
    const auto lock = hub_.lock();
    sideband_.say({.kind = Remark::Kind::kGreeting, .token = token_}, hub_.worker().address());
    watch_socket();
    hub_.add(token_, *this);
  }

  ~UcxStream() override {
    const auto lock = hub_.lock();
    hub_.remove(token_);
  }

  os::Transferred write(std::span<const iovec> pieces) override {
    const auto lock = hub_.lock();
    if (!channel_.has_room()) hub_.poll();
    if (has_output_ended()) return {0, true};
    const size_t bytes = channel_.write(pieces);
    if (bytes != 0) hub_.send(*this);
    return {bytes};
  }

  os::Transferred read(std::span<std::byte> room) override {
    const auto lock = hub_.lock();
    if (!channel_.has_data() && !has_input_ended()) hub_.poll();
    if (!channel_.has_data()) return {0, has_input_ended()};
    const size_t bytes = channel_.read(room);
    hub_.send(*this);
    return {bytes};
  }

  void finish_writing() override {
    const auto lock = hub_.lock();
    close();
    if (sideband_.has_backlog()) hub_.request_review();
  }

  bool is_acknowledged() override {
    const auto lock = hub_.lock();
    if (is_peer_gone_ || (!is_closed_ && channel_.is_all_consumed())) return true;
    return is_closed_ && !sideband_.has_backlog() && os::is_acknowledged(sideband_.socket());
  }

  void watch(os::Interest interest) override {
    const auto lock = hub_.lock();
    interest_ = interest;
    is_stirred_ = false;
    if (is_ready()) return ready_timer_.start({});
    ready_timer_.cancel();
    if (is_awaited() && !hub_.is_watched()) hub_.request_review();
  }

 private:
  void receive(const PacketHeader& header, std::span<const std::byte> data) noexcept override {
    if (is_peer_gone_) return;
    is_stirred_ = true;
    if (!std::exchange(has_heard_, true)) hub_.request_review();
    try {
      is_peer_gone_ =
          !channel_.accept_credit(header.consumed) || !channel_.accept(header.position, data);
    } catch (const std::bad_alloc&) {
      is_peer_gone_ = true;  // The stream cannot go on with a gap.
    }
  }

  bool send() override {
    if (route_ == nullptr || is_peer_gone_ || !route_->failure().empty()) return true;
    return channel_.send(*route_, peer_token_);
  }

  bool review() override {
    connect_if_due();
    if (route_ != nullptr && !route_->failure().empty() && !std::exchange(is_unrouted_, true)) {
      has_heard_ ? close() : excuse_timer_.start(kExcuseTime);
    }
    watch_socket();
    // If a reader has come first, the sleeper that it once was must still be forgotten.
    if (is_ready() || (std::exchange(is_stirred_, false) && is_awaited())) ready_timer_.start({});
    return is_awaited();
  }

  void note_fault(const std::exception& cause) override { on_fault_(cause); }

  void serve_socket() {
    const auto lock = hub_.lock();
    sideband_.flush();
    while (const std::optional<Remark> remark = sideband_.listen()) {
      is_peer_gone_ = is_peer_gone_ || !hear(*remark);
      if (is_peer_gone_) break;
    }
    if (sideband_.has_ended()) {
      // A peer that was killed has said no closing.
      if (!is_closed_by_peer_) hub_.catch_up();
      is_peer_gone_ = true;
    }
    review();
    hub_.request_review();
  }

  // False if the remark is out of place.
  bool hear(const Remark& remark) {
    if (peer_address_.empty()) {
      peer_token_ = remark.head.token;
      peer_address_ = remark.body;
      return remark.head.kind == Remark::Kind::kGreeting && !remark.body.empty();
    }
    return remark.head.kind == Remark::Kind::kClosing && !std::exchange(is_closed_by_peer_, true) &&
           channel_.accept(remark.head.position, remark.body);
  }

  // The worker with the lower address connects, and the other answers on that connection. If both
  // connected at once and one then went, UCX 1.13 could abort the other.
  void connect_if_due() {
    if (route_ != nullptr || peer_address_.empty() || is_peer_gone_) return;
    Worker& worker = hub_.worker();
    if (!has_heard_ && std::ranges::lexicographical_compare(peer_address_, worker.address()))
      return;
    route_ = &worker.route_to(peer_address_);
    hub_.send(*this);
  }

  void close() {
    if (std::exchange(is_closed_, true) || is_peer_gone_) return;
    const std::vector<std::byte> tail = channel_.take_tail();
    sideband_.say({.kind = Remark::Kind::kClosing, .position = channel_.written() - tail.size()},
                  tail);
  }

  void blame_ucx() {
    const auto lock = hub_.lock();
    if (has_input_ended()) return close();
    throw Error(RF_ERROR_SYSTEM,
                fmt::format("UCX cannot reach a rank that TCP reaches from {}: {}",
                            os::local_address(sideband_.socket()).ip_text(), route_->failure()));
  }

  void repeat_while_ready() {
    const auto lock = hub_.lock();
    if (is_ready()) ready_timer_.start({});
  }

  void watch_socket() {
    socket_watch_.set({.read = !is_peer_gone_, .write = !is_peer_gone_ && sideband_.has_backlog()});
  }

  [[nodiscard]] bool has_input_ended() const { return is_closed_by_peer_ || is_peer_gone_; }
  [[nodiscard]] bool has_output_ended() const { return is_closed_ || is_peer_gone_; }
  [[nodiscard]] bool is_awaited() const { return interest_.read || interest_.write; }
  [[nodiscard]] bool is_ready() const {
    return (interest_.read && (channel_.has_data() || has_input_ended())) ||
           (interest_.write && (channel_.has_room() || has_output_ended()));
  }

  Hub& hub_;
  os::Reactor::FaultHandler on_fault_;
  Token token_ = make_token();
  Token peer_token_{};
  std::vector<std::byte> peer_address_;
  Route* route_ = nullptr;
  Channel channel_;
  Sideband sideband_;
  os::Interest interest_;
  bool has_heard_ = false;   // Through UCX.
  bool is_stirred_ = false;  // A packet has come since the last watch or review.
  bool is_unrouted_ = false;
  bool is_closed_ = false;
  bool is_closed_by_peer_ = false;
  bool is_peer_gone_ = false;
  os::Watch socket_watch_;
  os::Timer ready_timer_;
  os::Timer excuse_timer_;
};

Site site_of(const os::Address& address) {
  for (const os::Interface& interface : os::list_interfaces()) {
    // Loopback answers to more addresses than it lists.
    if (interface.address == address.with_port(0) ||
        (address.is_loopback() && interface.address.is_loopback())) {
      return {interface.name, address.family == os::Address::Family::kV6};
    }
  }
  throw Error(
      RF_ERROR_UNSUPPORTED,
      fmt::format("UCX needs an interface, and none has the address {}", address.ip_text()));
}

class UcxNetwork final : public Network {
 public:
  UcxNetwork(const Module& module, const os::Address& address)
      : module_(module), only_hub_(address.is_any() ? nullptr : &hub_at(address)) {}

  [[nodiscard]] const char* name() const override { return "ucx"; }

  std::unique_ptr<Stream> open(const os::Service& service, os::Descriptor socket,
                               os::Reactor::Handler on_ready) override {
    Hub& hub = only_hub_ != nullptr ? *only_hub_ : hub_at(os::local_address(socket));
    hub.start(*service.reactor);
    return std::make_unique<UcxStream>(hub, service, std::move(socket), std::move(on_ready));
  }

 private:
  Hub& hub_at(const os::Address& address) {
    const Site site = site_of(address);
    return hubs_.try_emplace(site, module_, site).first->second;
  }

  const Module& module_;
  std::map<Site, Hub> hubs_;
  Hub* only_hub_;
};

}  // namespace

std::unique_ptr<Network> make_network(const Module& module, const os::Address& address) {
  return std::make_unique<UcxNetwork>(module, address);
}

}  // namespace rf::transport::ucx
