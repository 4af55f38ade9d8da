// Connects one rank's data links, each when it is first needed.
#pragma once

#include "network/endpoint.hpp"
#include "transport/stream/stream_transport.hpp"

namespace rf::network {

// Like all that runs on the reactor, it is used and destroyed under the reactor's lock.
class Switchboard final : private transport::LinkOwner {
 public:
  struct Handlers {
    // A link has ended or cannot be made. Why, only the control connections can tell.
    std::function<void(int peer)> on_break;
    std::function<void(int peer)> on_activity;
  };

  Switchboard(const os::Service& service, const Directory& directory, Handlers handlers);

  [[nodiscard]] const transport::Links& links() const { return links_; }

  [[nodiscard]] bootstrap::Reply judge(const bootstrap::Request& request) const;
  void admit(const bootstrap::Request& request, os::Descriptor socket);

  // See Link for each.
  void stop_sending(int peer);
  void drain(int peer, bool keep = true);
  [[nodiscard]] bool is_drained(int peer) const;
  [[nodiscard]] bool is_settled(int peer) const;

 private:
  using Key = std::pair<int, transport::Lane>;

  os::Reactor& reactor() override { return *service_.reactor; }
  void connect(int peer, transport::Lane lane) override;
  void note_break(int peer) override { handlers_.on_break(peer); }
  void note_activity(int peer) override { handlers_.on_activity(peer); }

  void hear_outcome(Key key, bootstrap::Dial::Outcome outcome);
  void attach(Key key, os::Descriptor socket);

  os::Service service_;
  const Directory& directory_;
  Handlers handlers_;
  transport::Links links_;
  std::map<Key, bootstrap::Dial> dials_;
  std::vector<bool> is_draining_;
};

}  // namespace rf::network
