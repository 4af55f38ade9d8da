// The listener's side of the TCP handshake. One that stalls or sends garbage delays no other.
#pragma once

#include <list>

#include "bootstrap/tcp_handshake.hpp"
#include "os/reactor.hpp"

namespace rf::bootstrap {

// Like all that runs on the reactor, it is used and destroyed under the reactor's lock.
class Doorman {
 public:
  // None of these may destroy the doorman.
  struct Rules {
    // The ticket is not yet to be believed.
    std::function<JobKey(const Ticket&)> find_key;
    std::function<Reply(const Request&)> judge;
    // Follows kAdmitted at once.
    std::function<void(const Request&, os::Descriptor)> admit;
  };

  Doorman(const os::Service& service, os::Descriptor listener, Rules rules);

 private:
  struct Visitor {
    os::Descriptor socket;
    Clock::time_point arrival;
    Greeting greeting{};
    Incoming<Signed<Request>> request{};
    std::optional<os::Watch> watch{};
  };
  using Visitors = std::list<Visitor>;

  void greet_newcomers();
  void hear(Visitors::iterator visitor);
  void drop_older_than(Duration age);

  os::Service service_;
  os::Descriptor listener_;
  Rules rules_;
  Visitors visitors_;  // Oldest first.
  os::Watch watch_;
  os::Timer resumer_;
  os::Timer sweeper_;
};

}  // namespace rf::bootstrap
