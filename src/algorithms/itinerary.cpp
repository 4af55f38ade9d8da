#include "algorithms/itinerary.hpp"

#include <tuple>

namespace rf::algorithms {

Itinerary::Itinerary(Builder& builder, const Slices& slices, int count)
    : builder_(builder), slices_(slices) {
  for (int slice = 0; slice < count; ++slice) values_.push_back(input(slices.offset(slice)));
}

void Itinerary::combine(int stage, int slice, Peers from, int before) {
  moves_.push_back({stage, false, from, slice, Action::kCombine, static_cast<uint32_t>(before)});
}

void Itinerary::complete(int stage, int slice, Peers from, int before, Place sink) {
  moves_.push_back(
      {stage, false, from, slice, Action::kComplete, static_cast<uint32_t>(before), sink});
}

void Itinerary::receive(int stage, int slice, int peer, Place sink) {
  moves_.push_back({stage, false, builder_.only(peer), slice, Action::kCopy, 0, sink});
}

void Itinerary::give_away(int stage, int slice, int peer) {
  share(stage, slice, peer);
  moves_.back().gives_away = true;
}

void Itinerary::share(int stage, int slice, int peer) {
  moves_.push_back({stage, true, builder_.only(peer), slice, Action::kCombine});
}

void Itinerary::send(int stage, int slice, Peers to) {
  if (to.count != 0) moves_.push_back({stage, true, to, slice, Action::kCopy});
}

void Itinerary::finish() {
  const auto message_of = [](const Move& move) {
    return std::tuple(move.stage, move.departs, move.peers.first);
  };
  std::ranges::sort(moves_, {},
                    [&](const Move& move) { return std::pair(message_of(move), move.slice); });
  std::vector<Message> arrivals;
  std::vector<Message> departures;
  auto next = moves_.begin();
  for (int stage = 0; next != moves_.end(); ++stage, builder_.next_stage()) {
    arrivals.clear();
    departures.clear();
    while (next != moves_.end() && next->stage == stage) {
      const auto end =
          std::ranges::upper_bound(next, moves_.end(), message_of(*next), {}, message_of);
      (next->departs ? departures : arrivals).emplace_back(next, end);
      next = end;
    }
    add_stage(arrivals, departures);
  }
}

void Itinerary::add_stage(std::span<const Message> arrivals, std::vector<Message>& departures) {
  for (const Message arrival : arrivals) {
    // A fold can write straight into the message that takes all its results on.
    const auto onward = std::ranges::find_if(departures, [&](Message departure) {
      return arrival.front().action != Action::kCopy &&
             std::ranges::equal(arrival, departure, {}, &Move::slice, &Move::slice);
    });
    if (onward == departures.end()) {
      add_arrival(arrival, {});
    } else {
      add_arrival(arrival, *onward);
      departures.erase(onward);
    }
  }
  for (const Message departure : departures) add_departure(departure);
}

void Itinerary::add_arrival(Message arrival, Message onward) {
  const Move& first = arrival.front();
  const bool keeps = onward.empty() || !onward.front().gives_away;
  parts_.clear();
  for (const Move& move : arrival) {
    Place& value = values_[move.slice];
    const Place source = move.action == Action::kCopy ? Place() : value;
    value = move.sink || !keeps ? move.sink : builder_.scratch_for(value);
    parts_.push_back({.bytes = slices_.bytes(move.slice), .source = source, .sink = value});
  }
  const Step step{.action = first.action,
                  .from = first.peers,
                  .source_index = first.before,
                  .to = onward.empty() ? Peers() : onward.front().peers};
  builder_.add(first.action == Action::kComplete ? completing(builder_, step) : step, parts_);
}

void Itinerary::add_departure(Message departure) {
  parts_.clear();
  for (const Move& move : departure) {
    parts_.push_back({.bytes = slices_.bytes(move.slice), .source = values_[move.slice]});
  }
  builder_.add({.action = departure.front().action, .to = departure.front().peers}, parts_);
}

}  // namespace rf::algorithms
