#include "network/overlay.hpp"

namespace rf::network {
namespace {

using bootstrap::Dial;
using bootstrap::Line;
using bootstrap::Reply;

// A rank that left in good order told only its neighbours. This is for the news to get here.
constexpr Duration kNewsTime = std::chrono::milliseconds(100);

}  // namespace

void Overlay::call(int peer) {
  Contact& contact = contacts_[peer];
  if (!contact.lines.empty() || contact.dial || contact.obituary) return;
  contact.dial.emplace(
      service_, directory_.target(peer, bootstrap::Purpose::kControl),
      [this, peer](Dial::Outcome outcome) { hear_outcome(peer, std::move(outcome)); });
}

void Overlay::admit(int peer, os::Descriptor socket) {
  Contact& contact = contacts_[peer];
  contact.was_connected = true;
  const auto line = contact.lines.emplace(contact.lines.end());
  const auto on_end = [this, peer, line](Line::End end) {
    auto& lines = contacts_.at(peer).lines;
    const bool was_first = line == lines.begin();
    lines.erase(line);
    hear_end(peer, end, was_first);
  };
  line->emplace(
      service_, std::move(socket), directory_.endpoint->keepalive(),
      Line::Handlers{[this, peer](const Bytes& frame) { owner_.on_frame(peer, frame); }, on_end});
  if (contact.lines.size() == 1) owner_.on_connected(peer);
}

bool Overlay::is_connected(int peer) const {
  const auto found = contacts_.find(peer);
  return found != contacts_.end() && !found->second.lines.empty();
}

std::vector<int> Overlay::connected_peers() const {
  std::vector<int> peers;
  for (const auto& [peer, contact] : contacts_) {
    if (!contact.lines.empty()) peers.push_back(peer);
  }
  return peers;
}

void Overlay::send(int peer, const Bytes& frame) {
  if (is_connected(peer) && contacts_[peer].lines.front())
    contacts_[peer].lines.front()->send(frame);
}

void Overlay::flush() {
  for (auto& [peer, contact] : contacts_) {
    if (!contact.lines.empty() && contact.lines.front()) contact.lines.front()->flush();
  }
}

void Overlay::hear_outcome(int peer, Dial::Outcome outcome) {
  Contact& contact = contacts_.at(peer);
  if (outcome.is_admitted()) {
    contact.dial.reset();
    return admit(peer, std::move(outcome.socket));
  }
  // The peer has called meanwhile, and the end of that line will tell.
  if (!contact.lines.empty()) return contact.dial.reset();
  if (outcome.reply == Reply::kGone) owner_.on_gone(peer);
  if (!owner_.is_expected(peer)) return hang_up(peer);
  switch (outcome.result) {
    case Dial::Result::kRefused:
    case Dial::Result::kStranger:
      if (contact.was_connected) return conclude(peer, Verdict::kDead);
      return conclude_after_news(peer, Verdict::kDead);
    case Dial::Result::kSilent:
      return conclude(peer, Verdict::kHostIsSilent);
    case Dial::Result::kAnswered:
      // The rest must first hear that this rank is out, or they would adopt its error.
      if (outcome.reply == Reply::kShunned)
        return conclude_after_news(peer, Verdict::kShunsThisRank);
      if (outcome.reply == Reply::kGone) return conclude_after_news(peer, Verdict::kAbsent);
      [[fallthrough]];
    default:
      contact.dial->try_again();
  }
}

void Overlay::hear_end(int peer, Line::End end, bool was_first) {
  if (end == Line::End::kMalformed) {
    hang_up(peer);
    throw Error(RF_ERROR_INTERNAL, fmt::format("rank {} sent a malformed message", peer), {peer});
  }
  if (end == Line::End::kSilent) return conclude(peer, Verdict::kHostIsSilent);
  if (is_connected(peer)) {
    if (was_first) owner_.on_connected(peer);
  } else if (owner_.is_expected(peer)) {
    call(peer);
  } else {
    hang_up(peer);
  }
}

void Overlay::conclude_after_news(int peer, Verdict verdict) {
  Contact& contact = contacts_.at(peer);
  contact.dial.reset();
  contact.obituary.emplace(service_, [this, peer, verdict] { conclude(peer, verdict); });
  contact.obituary->start(kNewsTime);
}

void Overlay::conclude(int peer, Verdict verdict) {
  hang_up(peer);
  if (owner_.is_expected(peer)) owner_.on_lost(peer, verdict);
}

}  // namespace rf::network
