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

// Names who is late and the last call each made. activity says what timed out, such as "recv".
[[nodiscard]] Error timeout_error(const Board& board, const char* activity, int awaited_peer,
                                  Duration timeout);

}  // namespace rf::engine
