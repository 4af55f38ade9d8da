// Runs the library without the GIL, and lets signal handlers interrupt its waits.
#pragma once

#include "errors.hpp"

namespace rf::python {

void set_up_gil();

// Grows in a forked child.
[[nodiscard]] unsigned fork_count();

namespace detail {
void release_gil();
void retake_gil();
}  // namespace detail

// work must not throw.
template <typename Work>
auto without_gil(const Work& work) {
  detail::release_gil();
  const auto result = work();
  detail::retake_gil();
  return result;
}

// For callbacks within without_gil. Gives 1 if work raises, or if something did before: the
// exception then waits for check().
template <typename Work>
int with_gil(const Work& work) {
  detail::retake_gil();
  try {
    if (PyErr_Occurred() == nullptr) work();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  const bool has_raised = PyErr_Occurred() != nullptr;
  detail::release_gil();
  return has_raised ? 1 : 0;
}

// An rf_wait_callback for within without_gil. Gives 1 if a signal handler has raised.
int run_signal_handlers(void* context = nullptr);

}  // namespace rf::python
