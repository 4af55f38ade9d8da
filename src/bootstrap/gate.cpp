#include "bootstrap/gate.hpp"

#include "os/local_socket.hpp"

namespace rf::bootstrap {
namespace {

// Bounds the descriptors that the host needs, whatever the number of ranks.
constexpr size_t kMaxGuests = 32;
// How long a silent guest keeps its place in a full gate. A real one that loses it knocks again.
constexpr Duration kIdleLimit = std::chrono::milliseconds(250);

}  // namespace

std::optional<Gate> Gate::open(const JobKey& key) {
  os::Descriptor listener = os::listen_local(key.socket_name(kGatePurpose));
  if (!listener) return std::nullopt;
  return Gate(key, std::move(listener));
}

std::vector<int> Gate::serve(Duration limit, const Judge& judge, const os::Descriptor& memory) {
  if (guests_.size() >= kMaxGuests) drop_idle_guests();
  const bool has_room = guests_.size() < kMaxGuests;

  std::vector<pollfd> sockets;
  sockets.reserve(guests_.size() + 1);
  for (const Guest& guest : guests_) sockets.push_back({guest.socket.get(), POLLIN, 0});
  if (has_room) sockets.push_back({listener_.get(), POLLIN, 0});
  os::wait_for_sockets(sockets, limit);

  std::vector<int> hung_up;
  for (size_t index = 0; index < guests_.size(); ++index) {
    if (sockets[index].revents == 0) continue;
    Guest& guest = guests_[index];
    if (guest.admitted_as) {
      hung_up.push_back(*guest.admitted_as);
      guest.socket.reset();
    } else {
      answer(guest, judge, memory);
    }
  }
  std::erase_if(guests_, [](const Guest& guest) { return !guest.socket; });
  if (has_room && sockets.back().revents != 0) greet_newcomer();
  return hung_up;
}

void Gate::drop_idle_guests() {
  const auto now = Clock::now();
  std::erase_if(guests_, [&](const Guest& guest) {
    return !guest.admitted_as && now - guest.arrival > kIdleLimit;
  });
}

void Gate::greet_newcomer() {
  Guest guest{os::accept_local(listener_), {}, Clock::now(), std::nullopt};
  if (!guest.socket) return;
  fill_random(guest.challenge);
  if (os::send_packet(guest.socket, guest.challenge)) guests_.push_back(std::move(guest));
}

void Gate::answer(Guest& guest, const Judge& judge, const os::Descriptor& memory) const {
  Signed<Hello> hello{};
  const os::Receipt receipt = os::receive_packet(guest.socket, os::writable_bytes_of(hello));
  if (receipt == os::Receipt::kNothingYet) return;
  if (receipt == os::Receipt::kBroken || !hello.is_genuine(key_, guest.challenge)) {
    guest.socket.reset();
    return;
  }
  Signed<Verdict> verdict{judge(hello.body), guest.challenge, {}};
  verdict.sign(key_, hello.challenge);
  const bool admitted = verdict.body.status == RF_OK;
  // If the guest has died, the next wait reports that it hung up.
  (void)os::send_packet(guest.socket, os::bytes_of(verdict), admitted ? &memory : nullptr);
  if (admitted) {
    guest.admitted_as = hello.body.rank;
  } else {
    guest.socket.reset();
  }
}

}  // namespace rf::bootstrap
