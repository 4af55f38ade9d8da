#include "network/endpoint.hpp"

#include <set>

#include "bootstrap/doorman.hpp"
#include "transport/networks.hpp"

namespace rf::network {

using bootstrap::Reply;
using bootstrap::Request;

struct Endpoint::Parts {
  std::shared_ptr<os::Reactor> reactor = os::Reactor::get();
  std::map<uint64_t, Tenant*> tenants;
  std::set<uint64_t> births{kFirstBirth};
  std::unique_ptr<transport::Network> network;
  std::optional<bootstrap::Doorman> doorman;

  ~Parts() {
    const auto lock = reactor->lock();
    doorman.reset();
    network.reset();
  }
};

Endpoint::Birth::Birth(Endpoint& endpoint, uint64_t name) : endpoint_(endpoint), name_(name) {
  const auto lock = endpoint.reactor().lock();
  endpoint.parts_->births.insert(name);
}

Endpoint::Birth::~Birth() {
  const auto lock = endpoint_.reactor().lock();
  endpoint_.parts_->births.erase(name_);
}

Endpoint::Endpoint(const os::Address& address, const bootstrap::JobKey& key,
                   const Settings& settings)
    : key_(key.derive("endpoint")),
      keepalive_(settings.keepalive),
      parts_(std::make_unique<Parts>()) {
  os::Opened opened = os::listen_tcp(address.with_port(0));
  if (!opened.socket) throw_system("listen on " + address.ip_text(), opened.error);
  address_ = address.with_port(os::local_address(opened.socket).port);
  parts_->network = transport::make_network(settings.transport, address, reactor());

  std::map<uint64_t, Tenant*>& tenants = parts_->tenants;
  const auto on_fault = [&tenants](const std::exception& cause) {
    for (const auto& [communicator, tenant] : tenants) tenant->note_fault(cause);
  };
  const auto judge = [&tenants, &births = parts_->births](const Request& request) {
    const auto found = tenants.find(request.communicator);
    if (found != tenants.end()) return found->second->judge(request);
    return births.contains(request.birth) ? Reply::kUnknown : Reply::kGone;
  };
  const auto admit = [&tenants](const Request& request, os::Descriptor socket) {
    tenants.at(request.communicator)->admit(request, std::move(socket));
  };
  const auto lock = reactor().lock();
  parts_->doorman.emplace(
      os::Service{&reactor(), on_fault}, std::move(opened.socket),
      bootstrap::Doorman::Rules{[this](const bootstrap::Ticket&) { return key_; }, judge, admit});
}

Endpoint::~Endpoint() {
  // A forked child has no reactor's thread, and may have inherited its lock held.
  if (!home_.is_current()) (void)parts_.release();  // NOLINT(bugprone-unused-return-value)
}

os::Reactor& Endpoint::reactor() const { return *parts_->reactor; }

transport::Network& Endpoint::network() const { return *parts_->network; }

void Endpoint::add(uint64_t communicator, Tenant& tenant) {
  parts_->tenants[communicator] = &tenant;
  parts_->births.erase(kFirstBirth);
}

void Endpoint::remove(uint64_t communicator) { parts_->tenants.erase(communicator); }

}  // namespace rf::network
