#include "bootstrap/rendezvous.hpp"

#include <algorithm>

#include "base/settings.hpp"
#include "bootstrap/terms.hpp"

namespace rf::bootstrap {
namespace {

constexpr Duration kPartingTime = std::chrono::seconds(2);
constexpr Duration kPartingPoll = std::chrono::milliseconds(1);
// An invitation must fit in a line of PMI, which holds 1,024 characters.
constexpr size_t kMostAddresses = 12;

Digest secret_for(const JobKey& master, const Ticket& ticket) {
  return master.sign("ticket", ticket);
}

JobKey random_key() {
  Digest secret;
  fill_random(secret);
  return JobKey(secret);
}

struct Standing {
  std::mutex mutex;
  std::optional<JobKey> master;
  std::list<Rendezvous> open;
};

}  // namespace

Rendezvous::Rendezvous(os::Descriptor listener, const JobKey& key, Role role, Duration keepalive)
    : address_(os::local_address(listener)), role_(role), repeats_(false), keepalive_(keepalive) {
  open(std::move(listener), [key](const Ticket&) { return key; });
}

Rendezvous::Rendezvous(os::Descriptor listener, const JobKey& master)
    : address_(os::local_address(listener)),
      role_(Role::kRank),
      repeats_(true),
      keepalive_(read_settings().keepalive) {
  open(std::move(listener),
       [master](const Ticket& ticket) { return JobKey(secret_for(master, ticket)); });
}

void Rendezvous::open(os::Descriptor listener, std::function<JobKey(const Ticket&)> find_key) {
  service_ = {reactor_.get(), [this](const std::exception& cause) {
                const Error error(RF_ERROR_SYSTEM, fmt::format("the rendezvous at {} failed: {}",
                                                               address_.text(), cause.what()));
                for (auto& [ticket, meeting] : meetings_) meeting.fail(error);
              }};
  const auto judge = [](const Request& request) {
    return request.purpose == Purpose::kMeeting ? Reply::kAdmitted : Reply::kUnknown;
  };
  const auto admit = [this](const Request& request, os::Descriptor socket) {
    const auto on_change = [this] { tidier_->start({}); };
    meetings_.try_emplace(request.ticket, service_, role_, repeats_, keepalive_, on_change)
        .first->second.admit(std::move(socket));
  };
  const auto lock = reactor_->lock();
  tidier_.emplace(service_, [this] { tidy(); });
  doorman_.emplace(service_, std::move(listener),
                   Doorman::Rules{std::move(find_key), judge, admit});
}

void Rendezvous::tidy() {
  if (repeats_) std::erase_if(meetings_, [](const auto& one) { return one.second.is_deserted(); });
  changed_.announce();
}

Rendezvous::~Rendezvous() {
  try {
    // Its holder may have given up before it could apply.
    const auto lock = reactor_->lock();
    for (auto& [ticket, meeting] : meetings_) meeting.fail(loss_error({0}, role_));
  } catch (const std::exception&) {
    // The others then learn the same from the end of their connections.
  }
  const auto is_done = [&] {
    const auto lock = reactor_->lock();
    return std::ranges::all_of(meetings_, [](const auto& one) {
      return one.second.is_deserted() || (one.second.is_over() && one.second.is_flushed());
    });
  };
  for (Stopwatch stopwatch; stopwatch.elapsed() < kPartingTime;) {
    if (changed_.await(is_done, kPartingPoll)) break;
  }
  const auto lock = reactor_->lock();
  doorman_.reset();
  meetings_.clear();
  tidier_.reset();
}

void Invitation::write(WireWriter& writer) const {
  const size_t count = std::min(venue.addresses.size(), kMostAddresses);
  writer.put(secret).put(venue.ticket).put_list(std::span(venue.addresses).first(count));
}

Invitation Invitation::read(WireReader& reader) {
  Invitation invitation{reader.get<Digest>(), {}};
  invitation.venue.ticket = reader.get<Ticket>();
  invitation.venue.addresses = reader.get_list<std::vector<os::Address>>();
  reader.expect_end();
  return invitation;
}

Invitation invite(const os::Address& address) {
  auto& standing = os::process_local<Standing>();
  const std::scoped_lock lock(standing.mutex);
  if (!standing.master) standing.master = random_key();
  auto found = std::ranges::find(standing.open, address.with_port(0),
                                 [](const Rendezvous& one) { return one.address().with_port(0); });
  if (found == standing.open.end()) {
    os::Opened opened = os::listen_tcp(address.with_port(0));
    if (!opened.socket) throw_system("listen on " + address.ip_text(), opened.error);
    found = standing.open.emplace(found, std::move(opened.socket), *standing.master);
  }
  Venue venue;
  if (address.is_any()) {
    for (const os::Interface& each : os::list_interfaces()) {
      if (!each.address.is_loopback()) venue.addresses.push_back(each.address);
    }
  }
  if (venue.addresses.empty()) {
    venue.addresses.push_back(address.is_any() ? os::Address::loopback() : address);
  }
  for (os::Address& each : venue.addresses) each.port = found->address().port;
  fill_random(venue.ticket);
  return {secret_for(*standing.master, venue.ticket), std::move(venue)};
}

}  // namespace rf::bootstrap
