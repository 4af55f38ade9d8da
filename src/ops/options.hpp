// Reads the options of an indexed call.
#pragma once

#include "base/options.hpp"
#include "base/settings.hpp"
#include "device/loader.hpp"

namespace rf::ops {

// With the setting in place of a default number of threads.
[[nodiscard]] inline rf_tensor_options read_tensor_options(const rf_tensor_options* given) {
  rf_tensor_options options = read_options(given);
  if (options.threads < 0 || options.threads > kMaxThreads) {
    throw_invalid("options.threads is {}; it must be 0 to {}", options.threads, kMaxThreads);
  }
  device::check_memory(options.memory, "options.memory");
  if (options.threads == 0) options.threads = read_thread_setting();
  if (options.variant == nullptr) options.variant = "";
  return options;
}

}  // namespace rf::ops
