// The port at which other hosts reach one rank. It serves the communicator for which it was opened
// and all that splits and shrinks make of that, so a port that refuses proves them all gone.
#pragma once

#include "base/settings.hpp"
#include "bootstrap/dial.hpp"
#include "bootstrap/roster.hpp"
#include "transport/stream/stream.hpp"

namespace rf::network {

// One communicator at an endpoint. Is called under the reactor's lock.
class Tenant {
 public:
  virtual ~Tenant() = default;

  [[nodiscard]] virtual bootstrap::Reply judge(const bootstrap::Request& request) = 0;
  virtual void admit(const bootstrap::Request& request, os::Descriptor socket) = 0;
  virtual void note_fault(const std::exception& cause) = 0;
};

// Of the communicator for which an endpoint is opened.
inline constexpr uint64_t kFirstBirth = 0;

class Endpoint {
 public:
  // While one lasts, those who call for a communicator that it may make are told to call again.
  // Otherwise they learn that they wait in vain. It must begin before any rank can count on this
  // one being a member.
  class Birth {
   public:
    Birth(Endpoint& endpoint, uint64_t name);
    Birth(const Birth&) = delete;
    Birth& operator=(const Birth&) = delete;
    ~Birth();

   private:
    Endpoint& endpoint_;
    uint64_t name_;
  };

  // Listens on a free port of address.
  Endpoint(const os::Address& address, const bootstrap::JobKey& key, const Settings& settings);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  ~Endpoint();

  [[nodiscard]] const os::Address& address() const { return address_; }
  [[nodiscard]] const bootstrap::JobKey& key() const { return key_; }
  [[nodiscard]] Duration keepalive() const { return keepalive_; }
  [[nodiscard]] os::Reactor& reactor() const;
  [[nodiscard]] transport::Network& network() const;

  // Both need the reactor's lock.
  void add(uint64_t communicator, Tenant& tenant);
  void remove(uint64_t communicator);

 private:
  struct Parts;

  os::HomeProcess home_;
  os::Address address_;
  bootstrap::JobKey key_;
  Duration keepalive_;
  std::unique_ptr<Parts> parts_;
};

// Where the ranks of one communicator are.
struct Directory {
  std::shared_ptr<Endpoint> endpoint;
  uint64_t communicator;  // Random, and the same on all ranks.
  int rank;
  std::vector<bootstrap::Seat> seats;
  uint64_t birth = kFirstBirth;

  [[nodiscard]] int size() const { return static_cast<int>(seats.size()); }
  [[nodiscard]] bootstrap::Dial::Target target(int peer, bootstrap::Purpose purpose) const {
    return {seats[peer].address,
            endpoint->key(),
            {.purpose = purpose,
             .communicator = communicator,
             .birth = birth,
             .from = rank,
             .to = peer},
            endpoint->keepalive()};
  }
};

}  // namespace rf::network
