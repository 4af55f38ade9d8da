// Turns what one rank does with each slice, stage by stage, into steps. Slices that come from the
// same ranks in one stage, or go to the same ranks, share a message.
//
// A message must be taken one stage after it was sent, which keeps each pair's messages in order.
// No rank may send to another in more than two stages, which makes at most four in flight.
#pragma once

#include <vector>

#include "algorithms/steps.hpp"

namespace rf::algorithms {

class Itinerary {
 public:
  // Each slice starts at its place in the input.
  Itinerary(Builder& builder, const Slices& slices, int count);

  [[nodiscard]] Builder& builder() const { return builder_; }
  void start_at(int slice, Place place) { values_[slice] = place; }

  // The slice's value takes in partial results, `before` of which stand before it.
  void combine(int stage, int slice, Peers from, int before);
  // The same for the last fold. Without a sink, the result stays in scratch.
  void complete(int stage, int slice, Peers from, int before, Place sink);
  // Without a sink, it lands in scratch.
  void receive(int stage, int slice, int peer, Place sink);

  // These follow the above in their stage. The first two send a partial result.
  void give_away(int stage, int slice, int peer);
  void share(int stage, int slice, int peer);
  void send(int stage, int slice, Peers to);

  // Adds the steps to the builder.
  void finish();

 private:
  struct Move {
    int stage;
    bool departs;
    Peers peers;
    int slice;
    Action action;
    uint32_t before = 0;
    Place sink{};
    bool gives_away = false;
  };
  using Message = std::span<const Move>;

  void add_stage(std::span<const Message> arrivals, std::vector<Message>& departures);
  // The results also leave with `onward`, unless that is empty.
  void add_arrival(Message arrival, Message onward);
  void add_departure(Message departure);

  Builder& builder_;
  Slices slices_;
  std::vector<Place> values_;  // Where this rank has each slice.
  std::vector<Move> moves_;
  std::vector<Part> parts_;  // Of the step at hand.
};

}  // namespace rf::algorithms
