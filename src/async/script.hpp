// A call that takes several steps of the engine, and waits for a device between them.
#pragma once

#include <variant>

#include "engine/task.hpp"
#include "engine/transfer.hpp"

namespace rf::async {

using Work = std::variant<engine::Task, engine::Transfer>;

// All its steps are collectives, or all are transfers. It is used under its queue's lock, and never
// blocks. Whatever it throws ends the communicator.
class Script {
 public:
  enum class Next : uint8_t { kStep, kWait, kEnd };

  Script() = default;
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;
  virtual ~Script() = default;

  // Such as "all_reduce" or "send".
  [[nodiscard]] virtual const char* name() const = 0;

  // On the thread that starts the call, at each start.
  virtual void begin() = 0;
  // Goes on until it has put a step in work, or has to wait. A transfer's has a step at once, so
  // that messages keep their order.
  [[nodiscard]] virtual Next resume(Work& work) = 0;
  // After a failure. Once it has returned, no device touches the caller's buffers for this call.
  virtual void abandon() noexcept = 0;
};

}  // namespace rf::async
