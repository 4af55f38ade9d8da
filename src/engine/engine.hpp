// Carries out one rank's blocking calls, with all their checks. Every function throws rf::Error,
// after which the engine must not be used again.
#pragma once

#include <memory>

#include "engine/call_log.hpp"
#include "engine/executor.hpp"
#include "engine/waiter.hpp"

namespace rf::engine {

struct Transfer {
  bool sending;
  int peer;
  uint64_t count;  // Below 2^56.
  rf_dtype dtype;
};

class Engine {
 public:
  // transport is null in a world of one.
  Engine(const Board& board, std::unique_ptr<transport::Transport> transport, bool crowded,
         WaitCallback callback);

  // Gives the call its number and runs it. Fills in the task's lane and stamp. The task of a
  // refused call has no schedule.
  void run_collective(const Signature& signature, Task& task, Duration timeout);

  void run_transfer(const Transfer& transfer, Task& task, Duration timeout);

  // Marks this rank as departed, and waits until the others have matched all that it did.
  void finalize(Duration timeout);

 private:
  // False if a message had the wrong stamp.
  [[nodiscard]] bool drive(const Task& task);
  void pass_checkpoint();
  void wait_for_all(std::atomic<uint64_t> RankRecord::* counter, uint64_t call);
  void refuse_unreceived_sends();

  const Board& board_;
  std::unique_ptr<transport::Transport> transport_;
  CallLog log_;
  Executor executor_;
  Waiter waiter_;
};

}  // namespace rf::engine
