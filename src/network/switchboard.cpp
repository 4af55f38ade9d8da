#include "network/switchboard.hpp"

#include <algorithm>

namespace rf::network {
namespace {

using bootstrap::Dial;
using bootstrap::Purpose;
using bootstrap::Reply;
using transport::kLanes;
using transport::Lane;

Lane lane_of(Purpose purpose) {
  return purpose == Purpose::kCollectives ? Lane::kCollective : Lane::kPointToPoint;
}

}  // namespace

Switchboard::Switchboard(const os::Service& service, const Directory& directory, Handlers handlers)
    : service_(service),
      directory_(directory),
      handlers_(std::move(handlers)),
      links_(*this, directory.size()),
      is_draining_(directory.size()) {}

void Switchboard::connect(int peer, Lane lane) {
  if (links_.at(peer, lane).is_attached() || is_draining_[peer]) return;
  const Key key(peer, lane);
  const Purpose purpose = lane == Lane::kCollective ? Purpose::kCollectives : Purpose::kSends;
  dials_.try_emplace(key, service_, directory_.target(peer, purpose),
                     [this, key](Dial::Outcome outcome) { hear_outcome(key, std::move(outcome)); });
}

// If both sides call at once, the lower rank's call is the one that counts.
Reply Switchboard::judge(const bootstrap::Request& request) const {
  const Key key(request.from, lane_of(request.purpose));
  const bool is_superfluous = links_.at(key.first, key.second).is_attached() ||
                              (dials_.contains(key) && directory_.rank < request.from);
  return is_superfluous ? Reply::kDuplicate : Reply::kAdmitted;
}

void Switchboard::admit(const bootstrap::Request& request, os::Descriptor socket) {
  os::keep_alive(socket, directory_.endpoint->keepalive());
  attach({request.from, lane_of(request.purpose)}, std::move(socket));
}

void Switchboard::hear_outcome(Key key, Dial::Outcome outcome) {
  const int peer = key.first;
  if (outcome.is_admitted()) return attach(key, std::move(outcome.socket));
  const bool may_work_later =
      outcome.result == Dial::Result::kDropped || outcome.result == Dial::Result::kNoRoute ||
      (outcome.result == Dial::Result::kAnswered &&
       (outcome.reply == Reply::kUnknown || outcome.reply == Reply::kDuplicate));
  if (may_work_later && !is_draining_[peer]) return dials_.at(key).try_again();
  dials_.erase(key);
  note_break(peer);
  note_activity(peer);
}

void Switchboard::attach(Key key, os::Descriptor socket) {
  dials_.erase(key);
  links_.at(key.first, key.second)
      .attach(directory_.endpoint->network(), service_, std::move(socket));
  note_activity(key.first);
}

void Switchboard::stop_sending(int peer) {
  for (const Lane lane : kLanes) links_.at(peer, lane).stop_sending();
}

void Switchboard::drain(int peer, bool keep) {
  is_draining_[peer] = true;
  for (const Lane lane : kLanes) links_.at(peer, lane).drain(keep);
}

// The peer may have answered a call, and used the link, before the answer is read here.
bool Switchboard::is_drained(int peer) const {
  return std::ranges::all_of(kLanes, [&](Lane lane) {
    return !dials_.contains({peer, lane}) && links_.at(peer, lane).is_drained();
  });
}

bool Switchboard::is_settled(int peer) const {
  return std::ranges::all_of(kLanes, [&](Lane lane) { return links_.at(peer, lane).is_settled(); });
}

}  // namespace rf::network
