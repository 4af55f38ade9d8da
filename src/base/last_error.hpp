// What rf_last_error and rf_get_last_error give this thread.
#pragma once

#include "base/error.hpp"

namespace rf {

// Keeps "prefix: message", or message alone if prefix is empty. A very long one is cut short.
void set_last_error(rf_status status, const char* prefix, const char* message) noexcept;
void set_last_error(const char* prefix, const Error& error) noexcept;

[[nodiscard]] rf_error_info last_error() noexcept;

}  // namespace rf
