// One collective, send or receive that waits its turn in a queue.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "async/script.hpp"
#include "base/error.hpp"

namespace rf::async {

class Queue;
class Request;

struct Operation {
  Work work;
  Duration timeout;
  std::shared_ptr<const engine::Plan> plan{};  // Keeps the task's.
  // If it has one, that replaces work with one step after another.
  std::shared_ptr<Script> script{};

  // Its request sets these, and keeps the queue alive.
  Request* request = nullptr;
  Queue* queue = nullptr;
  // It is worth waking the service thread for.
  bool is_urgent = false;

  // Its queue sets the rest.
  Operation* next = nullptr;
  const Error* error = nullptr;
  bool is_paused = false;  // Between the steps of its script.
  // The progress at the last inspection, and for how long there has been no more.
  std::optional<uint64_t> seen_progress{};
  Duration stalled{};

  // For an inspection, interval after the last. Says whether the progress has changed.
  bool note_progress(uint64_t progress, Duration interval) {
    const bool has_moved = std::exchange(seen_progress, progress) != progress;
    stalled = has_moved ? Duration() : stalled + interval;
    return has_moved;
  }

  // Each is null if it is the other kind.
  [[nodiscard]] engine::Task* task() { return std::get_if<engine::Task>(&work); }
  [[nodiscard]] engine::Transfer* transfer() { return std::get_if<engine::Transfer>(&work); }
};

// Takes the number of a collective that had a bad argument, and does nothing else.
[[nodiscard]] inline Operation make_refusal(Duration timeout) {
  return {engine::Task{.plan = &engine::kRefusedPlan}, timeout};
}

}  // namespace rf::async
