// Reads the board to tell why a rank cannot go on, in words that name the ranks at fault.
#pragma once

#include <optional>

#include "engine/board.hpp"

namespace rf::engine {

struct Trouble {
  Error error;
  // False if the troubled ranks have done their part of all that this rank has begun.
  bool blocks_this_rank;
};

// needed_peer, unless negative, is one from which this rank needs a send or a receive.
// just_arrived means that any published failure came before this rank's call, and so outranks a
// mismatch with that call.
[[nodiscard]] std::optional<Trouble> find_trouble(const Board& board, int needed_peer,
                                                  bool just_arrived = false);

[[nodiscard]] Error abort_error(int rank);

// How long a call may go on, to see if it can finish, after the failure of a rank it does not need.
inline constexpr Duration kGrace = std::chrono::milliseconds(400);

// Something that cannot go on until a peer has acted.
struct Stall {
  const char* activity;  // Such as "recv"; null for this rank's current collective.
  int peer;
  Duration timeout;
  bool pairwise = false;  // It needs more of that peer than its collectives.
  int tag = 0;
};

// To be called now and then during a long wait. Gives the error that should end it, if any: a
// mismatch, a lost or failed rank, or a timeout that names who is late and their last calls.
[[nodiscard]] std::optional<Error> diagnose(const Board& board, const Stall& stall,
                                            Duration waited);

}  // namespace rf::engine
