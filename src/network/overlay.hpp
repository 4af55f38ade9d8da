// One rank's control connections, and what their ends prove.
//
// A connection that closes proves nothing, since the network may have done that. The peer is called
// again: it is dead if its port refuses, and cut off if its host is silent.
#pragma once

#include <list>

#include "bootstrap/line.hpp"
#include "network/endpoint.hpp"

namespace rf::network {

// Like all that runs on the reactor, it is used and destroyed under the reactor's lock.
class Overlay {
 public:
  enum class Verdict : uint8_t {
    kDead,
    kHostIsSilent,
    // It lives, but has dropped out of the creation, or has left and its last word was lost.
    kAbsent,
    kShunsThisRank,
  };

  class Owner {
   public:
    // Whether a peer that cannot be reached is any news.
    [[nodiscard]] virtual bool is_expected(int peer) const = 0;
    // What was sent to it before may have been lost.
    virtual void on_connected(int peer) = 0;
    virtual void on_frame(int peer, const Bytes& frame) = 0;
    // It has destroyed the communicator, and its last word has not come here.
    virtual void on_gone(int peer) = 0;
    virtual void on_lost(int peer, Verdict verdict) = 0;

   protected:
    ~Owner() = default;
  };

  Overlay(const os::Service& service, const Directory& directory, Owner& owner)
      : service_(service), directory_(directory), owner_(owner) {}

  // Unless it is connected, or being called.
  void call(int peer);
  void admit(int peer, os::Descriptor socket);
  void hang_up(int peer) { contacts_.erase(peer); }

  [[nodiscard]] bool is_connected(int peer) const;
  [[nodiscard]] std::vector<int> connected_peers() const;
  // Does nothing unless it is connected.
  void send(int peer, const Bytes& frame);
  // Without waiting for the end of the reactor's turn.
  void flush();

 private:
  struct Contact {
    // Two, if both sides called at once. Only the first is written.
    std::list<std::optional<bootstrap::Line>> lines;
    std::optional<bootstrap::Dial> dial;
    std::optional<os::Timer> obituary;
    bool was_connected = false;
  };

  void hear_outcome(int peer, bootstrap::Dial::Outcome outcome);
  void hear_end(int peer, bootstrap::Line::End end, bool was_first);
  void conclude_after_news(int peer, Verdict verdict);
  void conclude(int peer, Verdict verdict);

  os::Service service_;
  const Directory& directory_;
  Owner& owner_;
  std::map<int, Contact> contacts_;
};

}  // namespace rf::network
