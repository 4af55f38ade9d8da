// The operations under way on one engine. It moves them on without ever waiting, and notices those
// that never will end. It is for one thread at a time, and throws what the engine throws.
//
// Collectives finish in order. But while the oldest waits, the following ones already send, so a
// run of small calls shares one wait: that is how calls are fused, and other ranks cannot tell. A
// script has the collectives' lane to itself from its first step to its last.
#pragma once

#include "async/operation.hpp"
#include "base/intrusive_list.hpp"
#include "engine/engine.hpp"

namespace rf::async {

using Operations = IntrusiveList<Operation>;

class Backlog {
 public:
  // Operations that end are moved to finished.
  Backlog(engine::Engine& engine, const engine::Board& board, Operations& finished)
      : engine_(engine), board_(board), finished_(finished) {}

  [[nodiscard]] bool empty() const {
    return collectives_.empty() && transfers_.empty() && paused_transfers_.empty();
  }
  [[nodiscard]] bool awaits_device() const {
    return !paused_transfers_.empty() || (!collectives_.empty() && collectives_.front()->is_paused);
  }

  // Holds the operation even if it throws.
  void add(Operation& operation);

  // Does a bounded amount of work, and says whether there was any.
  bool advance();

  // For a backlog that is not empty.
  [[nodiscard]] engine::Awaited awaited() const;

  [[nodiscard]] bool probe(int peer, int tag) { return engine_.probe(peer, tag); }

  void prepare_to_sleep() {
    if (!empty()) engine_.prepare_to_sleep();
  }

  // Ends all operations with error, which must outlive them.
  void fail(const Error& error);

 private:
  struct Span {
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;

    [[nodiscard]] static Span of(const void* data, size_t bytes);
    [[nodiscard]] bool overlaps(Span other) const {
      return std::max(start, other.start) < std::min(end, other.end);
    }
  };

  bool advance_collectives();
  bool advance_transfers();
  bool resume_transfers();
  void post(Operation& operation);
  void enter(Operation& operation);
  bool run_ahead();
  [[nodiscard]] bool reads_pending_output(const engine::Task& task) const;

  void inspect();
  void inspect_collectives(Duration interval);
  void inspect_transfers(Duration interval);
  void inspect_paused_transfers(Duration interval);
  [[nodiscard]] std::optional<Error> diagnose_pause(const Script& script,
                                                    const Operation& judged) const;

  engine::Engine& engine_;
  const engine::Board& board_;
  Operations& finished_;
  Operations collectives_;
  Operations transfers_;
  Operations paused_transfers_;

  // The collectives that have their numbers. All but the last have nothing more to send.
  size_t entered_ = 0;
  Operation* last_entered_ = nullptr;
  Span outputs_;  // Covers theirs.

  Duration last_tick_{};
  Clock::time_point last_inspection_;
};

}  // namespace rf::async
