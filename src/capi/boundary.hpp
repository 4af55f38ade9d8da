// The one place where exceptions become status codes.
#pragma once

#include "base/error.hpp"
#include "base/sizes.hpp"

namespace rf::capi {

// Keeps the message of the exception being handled for rf_last_error. function, the public
// function's name, goes before the message of an invalid argument.
[[nodiscard]] rf_status report_current_exception(const char* function) noexcept;

// Only the unwinding of a cancelled thread passes through.
template <typename Body>
[[nodiscard]] rf_status to_status(const char* function, const Body& body) {
  try {
    body();
    return RF_OK;
  } catch (const std::exception&) {
    return report_current_exception(function);
  }
}

template <typename T>
T& require(T* pointer, const char* name) {
  if (pointer == nullptr) throw_invalid("{} is NULL", name);
  return *pointer;
}

// After a failure, which may have been that options is malformed.
template <typename Options>
void clear_request(const Options* options) {
  if (options == nullptr || options->struct_size > kPageBytes) return;
  const size_t end = offsetof(Options, out_request) + sizeof options->out_request;
  if (options->struct_size >= end && options->out_request != nullptr)
    *options->out_request = nullptr;
}

}  // namespace rf::capi
