// Loads the CUDA module at the first call that needs it.
#pragma once

#include "base/clock.hpp"
#include "base/error.hpp"
#include "device/runtime.hpp"

namespace rf::device {

inline constexpr const char* kModuleVariable = "RANKFOLD_CUDA_MODULE";

// A device rings no doorbell, so a thread that waits for one sleeps only this long.
inline constexpr Duration kPollingNap = std::chrono::microseconds(100);

// Throws RF_ERROR_UNSUPPORTED, with the cause. The module is never unloaded.
[[nodiscard]] const Runtime& runtime();

// name is the argument's.
inline void check_memory(rf_memory memory, const char* name) {
  if (memory != RF_MEMORY_HOST && memory != RF_MEMORY_CUDA) {
    throw_invalid("{} is {}, which is no rf_memory", name, memory);
  }
}

}  // namespace rf::device
