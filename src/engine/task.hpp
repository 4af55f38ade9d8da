// A collective as the engine sees it: what was planned, and one run of that.
#pragma once

#include "base/signature.hpp"
#include "engine/timeline.hpp"
#include "kernels/reduction.hpp"
#include "schedule/schedule.hpp"

namespace rf::engine {

struct Plan {
  Signature signature;
  schedule::Schedule schedule;
  const char* algorithm = "";
  kernels::Reduction reduction{};  // Empty if nothing is folded.
  size_t workspace_bytes = 0;
  // The bytes of this rank's buffers; 0 for one that it ignores.
  size_t send_bytes = 0;
  size_t recv_bytes = 0;
  // The output is too large to stay in the cache, so it should not pass through it.
  bool stream_output = false;
};

// Of a call with a bad argument, which only takes its number.
inline const Plan kRefusedPlan{};

// How far a run has come.
struct Cursor {
  uint64_t number = 0;  // 0 until the call has been entered.
  uint64_t stamp = 0;
  size_t round = 0;
  size_t step = 0;
  size_t arrived = 0;  // Of the messages that the step needs.
  uint64_t steps_done = 0;
  int awaited_peer = -1;
  // The ranks below this one have yet to be seen at the checkpoint before the call.
  int unchecked_ranks = 0;
};

struct Task {
  const Plan* plan = nullptr;
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
  // The call is in place, in such a way that it changes the input.
  bool overwrites_input = false;
  kernels::Scale scale{};
  kernels::UserOp user{};

  Cursor cursor{};
  Timeline timeline{};

  // Grows with any work done.
  [[nodiscard]] uint64_t progress() const { return (cursor.steps_done << 16) + cursor.arrived; }
  // See Awaited.
  [[nodiscard]] uint64_t position() const { return (cursor.number << 24) + cursor.steps_done; }
};

}  // namespace rf::engine
