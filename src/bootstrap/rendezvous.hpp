// The listener at which a job's ranks meet. It closes before the job's first call, so that no rank
// or host is special after that.
#pragma once

#include <map>

#include "base/wire.hpp"
#include "bootstrap/doorman.hpp"
#include "bootstrap/meeting.hpp"
#include "bootstrap/venue.hpp"

namespace rf::bootstrap {

// Takes the reactor's lock itself.
class Rendezvous {
 public:
  // For one creation of one job.
  Rendezvous(os::Descriptor listener, const JobKey& key, Role role, Duration keepalive);
  // For any number of creations, of every job whose secret master gave for its ticket.
  Rendezvous(os::Descriptor listener, const JobKey& master);
  Rendezvous(const Rendezvous&) = delete;
  Rendezvous& operator=(const Rendezvous&) = delete;
  // Gives the result a moment to reach those who wait for it.
  ~Rendezvous();

  [[nodiscard]] const os::Address& address() const { return address_; }

 private:
  void open(os::Descriptor listener, std::function<JobKey(const Ticket&)> find_key);
  void tidy();

  std::shared_ptr<os::Reactor> reactor_ = os::Reactor::get();
  os::Address address_;
  Role role_;
  bool repeats_;
  Duration keepalive_;
  os::Service service_{};
  os::Event changed_;
  std::map<Ticket, Meeting> meetings_;
  std::optional<os::Timer> tidier_;
  std::optional<Doorman> doorman_;
};

// All that a rank needs to join a job at a standing rendezvous. It is as private as its secret.
struct Invitation {
  Digest secret;
  Venue venue;

  void write(WireWriter& writer) const;
  // It must be the last thing that the reader has.
  [[nodiscard]] static Invitation read(WireReader& reader);
};

// Opens this process's standing rendezvous at that address, unless it is open, and makes a new
// job there. It stays open for the life of the process. Any address gives a venue with all those
// of the host.
[[nodiscard]] Invitation invite(const os::Address& address);

}  // namespace rf::bootstrap
