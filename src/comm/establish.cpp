#include "comm/establish.hpp"

#include <algorithm>

#include "bootstrap/host_probe.hpp"
#include "bootstrap/meet.hpp"
#include "bootstrap/terms.hpp"
#include "engine/diagnosis.hpp"
#include "os/local_socket.hpp"

namespace rf::comm {
namespace {

using bootstrap::Rendezvous;
using bootstrap::Venue;

bool pretends_to_span_hosts(const Settings& settings) {
  return !shares_memory(settings.transport) || !settings.host_label.empty();
}

// A rank listens under this name until the ranks of its host have joined each other.
std::string presence_name(const bootstrap::JobKey& key, int rank) {
  return key.socket_name(fmt::format("present {}", rank));
}

void refuse_several_hosts(const Placement& placement) {
  if (placement.hosts() == 1) return;
  const std::vector<int>& others = placement.ranks_on(1);
  throw Error(RF_ERROR_INVALID_ARGUMENT,
              fmt::format("the transport is shm, but {} cannot share memory with rank 0",
                          describe_ranks(others)),
              others);
}

// The waiting at a rendezvous, and its ways out other than the timeout.
class Lookout {
 public:
  explicit Lookout(const JoinRequest& request)
      : request_(request), patience_(kForever, request.on_wait, request.rank) {}

  Duration next_nap() {
    if (patience_.elapsed() >= next_search_) {
      next_search_ = patience_.elapsed() + search_interval(request_);
      throw_if_any_lost(request_);
    }
    return patience_.next_nap();
  }

  // For the probe, which has no timeout of its own.
  Duration next_limited_nap() {
    if (patience_.elapsed() < request_.settings.timeout) return next_nap();
    throw Error(
        RF_ERROR_TIMEOUT,
        fmt::format("rank {} timed out waiting for another rank on its host, which may be stopped",
                    request_.rank));
  }

 private:
  const JoinRequest& request_;
  engine::Patience patience_;
  Duration next_search_ = search_interval(request_);
};

// Meets the others, and gives the request with a directory.
JoinRequest enrol(const JoinRequest& request, const Venue& venue, std::unique_ptr<Rendezvous> own,
                  std::optional<os::Address> address) {
  const Settings& settings = request.settings;
  Lookout lookout(request);
  std::optional<bootstrap::HostProbe> probe;
  if (shares_memory(settings.transport)) {
    probe.emplace(request.key.derive("host " + settings.host_label),
                  [&] { return lookout.next_limited_nap(); });
  }
  std::shared_ptr<network::Endpoint> endpoint;
  bootstrap::Caller caller{
      .key = request.key,
      .application = {bootstrap::make_hello(request.rank, request.size, settings),
                      bootstrap::make_card()},
      .timeout = settings.timeout,
      .keepalive = settings.keepalive,
      .listen =
          [&](const os::Address& route) {
            endpoint =
                std::make_shared<network::Endpoint>(address.value_or(route), request.key, settings);
            return endpoint->address();
          },
      .before_waiting = [&] { return lookout.next_nap(); }};
  caller.application.card.host = probe ? probe->host() : bootstrap::random_word();
  bootstrap::Roster roster = bootstrap::meet(venue, caller, std::move(own));

  const Placement placement = network::placement_of(roster.seats);
  if (settings.transport == TransportChoice::kShm) refuse_several_hosts(placement);
  JoinRequest enrolled = request;
  enrolled.key = request.key.derive(fmt::format("session {}", roster.session));
  enrolled.venue.reset();
  if (placement.hosts() > 1) {
    enrolled.directory = {endpoint, roster.session, request.rank, std::move(roster.seats)};
  }
  return enrolled;
}

// Ranks on one host need no address from their launcher: they first meet in shared memory, where
// rank 0 tells them a port on loopback.
JoinRequest enrol_on_loopback(const JoinRequest& request) {
  const os::Address loopback = os::Address::loopback();
  os::Opened opened;
  if (request.rank == 0) {
    opened = os::listen_tcp(loopback);
    if (!opened.socket) throw_system("listen on loopback", opened.error);
  }
  const std::unique_ptr<Membership> antechamber =
      join(request, opened.socket ? os::local_address(opened.socket).port : 0);
  JoinRequest watchful = request;
  // A one-host job may have no secret, and unlike a local socket, loopback is open to all users.
  watchful.key = request.key.derive(fmt::format("loopback {}", antechamber->memory_id()));
  std::unique_ptr<Rendezvous> own;
  if (opened.socket) {
    own = std::make_unique<Rendezvous>(std::move(opened.socket), watchful.key,
                                       bootstrap::Role::kRank, request.settings.keepalive);
  }
  watchful.is_gone = [&](int rank) {
    antechamber->board().find_the_dead_if_due(coarse_now());
    return antechamber->board().record(rank).presence.load() == engine::Presence::kDead;
  };
  const Venue venue{.host = loopback.ip_text(), .port = antechamber->port()};
  JoinRequest enrolled = enrol(watchful, venue, std::move(own), loopback);
  enrolled.is_gone = request.is_gone;
  return enrolled;
}

// Turns the error of a host's join, which knows only its slots, into one about ranks.
Error explain(const Error& error, const JoinRequest& request, const std::vector<int>& neighbours) {
  std::vector<int> blamed;
  for (const int slot : error.ranks()) blamed.push_back(neighbours.at(slot));
  switch (error.status()) {
    case RF_ERROR_PEER_LOST:
      return bootstrap::loss_error(blamed);
    case RF_ERROR_TIMEOUT:
      return bootstrap::absence_error(request.rank, request.settings.timeout, blamed);
    case RF_ERROR_ABORTED:
      return engine::abort_error(blamed.at(0));
    default:
      return {error.status(),
              fmt::format("rank {} failed: {}", request.rank, error.what()),
              {request.rank}};
  }
}

Established throw_any_failure(Established established) {
  if (established.failure) throw Error(*established.failure);
  return established;
}

}  // namespace

Established establish(const JoinRequest& request) {
  if (request.directory && network::placement_of(request.directory->seats).hosts() > 1) {
    return throw_any_failure(establish_agreed(request));
  }
  const bool needs_network = request.venue || pretends_to_span_hosts(request.settings);
  if (request.size == 1 || !request.original_ranks.empty() || !needs_network) {
    return {request, join(request)};
  }
  std::optional<os::Address> address;
  if (request.venue && !request.settings.network_interface.empty()) {
    address = os::find_interface(request.settings.network_interface,
                                 "options.network_interface or RANKFOLD_INTERFACE");
  }
  const os::Descriptor presence = os::listen_local(presence_name(request.key, request.rank));
  JoinRequest enrolled =
      request.venue ? enrol(request, *request.venue, nullptr, address) : enrol_on_loopback(request);
  enrolled.is_gone = [&](int rank) { return !os::is_listening(presence_name(request.key, rank)); };
  Established established = enrolled.directory ? throw_any_failure(establish_agreed(enrolled))
                                               : Established{enrolled, join(enrolled)};
  established.request.is_gone = nullptr;
  return established;
}

Established establish_agreed(const JoinRequest& request) {
  const Placement placement = network::placement_of(request.directory->seats);
  const int host = placement.host_of(request.rank);
  std::vector<int> neighbours = placement.ranks_on(host);

  JoinRequest local = request;
  local.key = request.key.derive(fmt::format("host {}", host));
  local.rank = static_cast<int>(std::ranges::find(neighbours, request.rank) - neighbours.begin());
  local.size = static_cast<int>(neighbours.size());
  local.is_gone = [&](int slot) {
    try {
      return request.is_gone && request.is_gone(neighbours[slot]);
    } catch (const Error& error) {
      if (error.status() == RF_ERROR_ABORTED) throw engine::abort_error(local.rank);
      throw;
    }
  };

  Established established{request, nullptr};
  try {
    established.membership = join(local);
    if (placement.hosts() == 1) return established;
  } catch (const Error& error) {
    established.failure = explain(error, request, neighbours);
    established.membership = std::make_unique<Membership>();
    established.membership->board().own().failure.publish(*established.failure);
    neighbours = {request.rank};
  }
  established.mesh = std::make_unique<network::Mesh>(*request.directory,
                                                     established.membership->board(), neighbours);
  return established;
}

}  // namespace rf::comm
