// Carries out one rank's calls, with all their checks. Every function throws rf::Error, after
// which only abandon() may be used.
#pragma once

#include <memory>

#include "engine/call_log.hpp"
#include "engine/executor.hpp"
#include "engine/mailbox.hpp"
#include "engine/waiter.hpp"

namespace rf::engine {

class Engine {
 public:
  // transport is null in a world of one. observer may be null. fence is the plan of a barrier if
  // the communicator spans hosts, and otherwise null.
  Engine(const Board& board, std::unique_ptr<transport::Transport> transport, bool crowded,
         WaitCallback callback, std::unique_ptr<Observer> observer,
         std::shared_ptr<const Plan> fence);

  // Blocking calls, for when nothing else is under way.
  void run(Task& task, Duration timeout);
  // A send, a receive, or both in that order, which go on side by side.
  void run(std::span<Transfer> transfers, Duration timeout);
  // Marks this rank as departed, and waits until the others have matched all that it did.
  void finalize(Duration timeout);

  // The pieces of those calls, none of which waits.

  // Gives the call its number.
  void enter(Task& task);
  // For the oldest task that has been entered. Never gives kWrongStamp.
  [[nodiscard]] Progress advance(Task& task);
  // Whether the next call may be entered, and send ahead, before the latest has finished.
  [[nodiscard]] bool can_enter_after(const Task& latest) const {
    return (log_.number() + 1) % kCheckpointCalls != 0 && latest.cursor.unchecked_ranks == 0 &&
           !Executor::has_more_to_send(latest);
  }
  void send_ahead(Task& task) {
    if (task.cursor.unchecked_ranks == 0) executor_.send_ahead(task);
  }

  void post(Transfer& transfer);
  // has_finished must then be asked of the posted transfers in order, until that many have said
  // yes.
  Mailbox::Work advance_transfers();
  [[nodiscard]] bool has_finished(Transfer& transfer);

  // Whether a message from peer with that tag has come, and has no receive.
  [[nodiscard]] bool probe(int peer, int tag);

  void check_health() { waiter_.check_health(); }
  // To be called between the last look for work and a sleep on the doorbell.
  void prepare_to_sleep() {
    if (transport_) transport_->prepare_to_sleep();
  }

  // Reports what was under way at a failure.
  void abandon(Task& task);
  void abandon(Transfer& transfer);

  [[nodiscard]] bool can_receive_from_self(int tag) const {
    return mailbox_.holds(board_.rank(), tag);
  }

 private:
  [[nodiscard]] bool take_shortcut(const Transfer& transfer, Duration timeout);
  void check_health_for(const Transfer& transfer);
  [[nodiscard]] Progress advance_unobserved(Task& task);
  void plan_fence(Task& task);
  [[nodiscard]] bool pass_checkpoint(Cursor& cursor);
  [[nodiscard]] bool pass_fence(Task& task);
  [[noreturn]] void throw_wrong_stamp(const Task& task) const;
  void throw_any_mismatch() const;
  void refuse_unreceived_sends();

  const Board& board_;
  std::unique_ptr<transport::Transport> transport_;
  std::unique_ptr<Observer> observer_;
  Clock::time_point poll_start_;  // Kept only for an observer.
  CallLog log_;
  Courier courier_;
  Executor executor_;
  Mailbox mailbox_;
  Waiter waiter_;
  std::shared_ptr<const Plan> fence_plan_;
  Task fence_;
  uint64_t last_synchronising_ = 0;
};

[[nodiscard]] inline Stall stall_of(const Task& task, Duration timeout) {
  return {nullptr, task.cursor.awaited_peer, timeout};
}

[[nodiscard]] inline Stall stall_of(const Transfer& transfer, Duration timeout) {
  return {transfer.name(), transfer.peer, timeout, true, transfer.tag};
}

}  // namespace rf::engine
