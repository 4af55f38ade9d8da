// Makes the best of ranks that have to share cores, where context switches are most of the cost
// of a small call.
#pragma once

#include "engine/board.hpp"

namespace rf::engine {

struct Awaited {
  int peer;
  // Grows as a rank gets through its collectives, alike on all ranks; 0 outside them.
  uint64_t position = 0;
};

class CoreSharing {
 public:
  CoreSharing(const Board& board, bool crowded) : board_(board), crowded_(crowded) {}

  // Whether there are more ranks than cores.
  [[nodiscard]] bool is_crowded() const { return crowded_; }

  // Whether another rank could make better use of this core than a spin loop.
  [[nodiscard]] bool should_yield(Awaited awaited) const;
  void yield(Awaited awaited) const;

  // To be called every few milliseconds. Publishes where this rank runs, and evens out the crowd.
  void settle(Duration coarse_time);

 private:
  uint32_t publish_cpu() const;
  // Moves this thread if its core has two ranks more than another that it may use.
  [[nodiscard]] bool move_to_quieter_core(uint32_t own_cpu) const;

  const Board& board_;
  bool crowded_;
  Duration last_move_{};
  Duration move_interval_{};
};

}  // namespace rf::engine
