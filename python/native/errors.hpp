// Turns the library's failures into the classes of rankfold.errors. All of this needs the GIL.
#pragma once

#include <fmt/core.h>
#include <nanobind/nanobind.h>
#include <rankfold/rankfold.h>

#include <string>

namespace rf::python {

namespace nb = nanobind;

[[nodiscard]] nb::object make_error(const rf_error_info& info);

[[noreturn]] void raise_described(const rf_error_info& info);
[[noreturn]] void raise_error(rf_status status, const std::string& message);

template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void raise_invalid(fmt::format_string<Args...> format,
                                                          Args&&... args) {
  raise_error(RF_ERROR_INVALID_ARGUMENT, fmt::format(format, std::forward<Args>(args)...));
}

[[noreturn]] void raise_last_error();

// What Python code raised during the call comes first, since it is why the call failed.
inline void check(rf_status status) {
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  if (status != RF_OK) raise_last_error();
}

}  // namespace rf::python
