// Runs a schedule over a transport. It never waits: it returns, and can be resumed.
#pragma once

#include <array>
#include <vector>

#include "engine/store_chooser.hpp"
#include "kernels/copy.hpp"
#include "kernels/fold.hpp"
#include "schedule/schedule.hpp"
#include "transport/transport.hpp"

namespace rf::engine {

// What one call adds to its schedule.
struct Task {
  const schedule::Schedule* schedule = nullptr;
  // Only the output and the scales are ever written.
  std::array<std::byte*, schedule::kRegions> regions{};
  transport::Lane lane = transport::Lane::kCollective;
  uint64_t stamp = 0;
  // Null if nothing is folded.
  kernels::FoldKernel kernel = nullptr;
  uint32_t element_shift = 0;  // log2 of the element size.
  // The output is too large to stay in the cache, so it should not pass through it.
  bool stream_output = false;
};

enum class Progress : uint8_t {
  kFinished,
  kRoundEnded,  // A chance to do other things in a long call.
  kBlocked,
  kWrongStamp,
};

class Executor {
 public:
  // A world of one needs no transport.
  Executor(transport::Transport* transport, int ranks);

  // The task must outlive its run.
  void start(const Task& task) {
    task_ = &task;
    round_ = 0;
    step_ = 0;
    arrived_ = 0;
    steps_done_ = 0;
  }

  [[nodiscard]] Progress advance();

  [[nodiscard]] uint64_t steps_done() const { return steps_done_; }
  // Of the messages that the current step needs.
  [[nodiscard]] size_t arrived() const { return arrived_; }
  // After kBlocked or kWrongStamp.
  [[nodiscard]] int awaited_peer() const { return awaited_peer_; }
  [[nodiscard]] uint64_t found_stamp() const { return found_stamp_; }

 private:
  // Each does all of a step or, but for peeking, none of it.
  [[nodiscard]] bool try_send(const schedule::Step& step, schedule::Chunk chunk);
  [[nodiscard]] bool try_copy(const schedule::Step& step, schedule::Chunk chunk);
  [[nodiscard]] bool try_fold(const schedule::Step& step, schedule::Chunk chunk);
  [[nodiscard]] const std::byte* try_peek(const transport::Message& message, int peer);
  [[nodiscard]] std::byte* locate(schedule::Place place, schedule::Chunk chunk) const {
    return task_->regions[static_cast<size_t>(place.region)] + place.offset + chunk.offset;
  }

  transport::Transport* transport_;
  kernels::CopyKernel copy_;
  StoreChooser stores_;
  const Task* task_ = nullptr;
  size_t round_ = 0;
  size_t step_ = 0;
  size_t arrived_ = 0;
  uint64_t steps_done_ = 0;
  int awaited_peer_ = transport::kNoPeer;
  uint64_t found_stamp_ = 0;
  std::vector<const std::byte*> inputs_;
  std::vector<std::byte*> outputs_;
};

}  // namespace rf::engine
