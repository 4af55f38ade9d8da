// The message that rf_last_error gives this thread.
#pragma once

namespace rf {

// Keeps "prefix: message", or message alone if prefix is empty. A very long one is cut short.
void set_last_error(const char* prefix, const char* message) noexcept;

[[nodiscard]] const char* last_error() noexcept;

}  // namespace rf
