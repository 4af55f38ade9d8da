#include "gil.hpp"

#include <pthread.h>
#include <unistd.h>

#include <chrono>

namespace rf::python {
namespace {

using Clock = std::chrono::steady_clock;

// Taking the GIL from a busy thread holds the call up for 5 ms.
constexpr auto kSignalInterval = std::chrono::milliseconds(40);

thread_local PyThreadState* released = nullptr;
unsigned long main_thread = 0;
unsigned forks = 0;
// Only the main thread uses these.
Clock::time_point last_look;
bool was_interrupted = false;

}  // namespace

void set_up_gil() {
  const nb::object thread = nb::module_::import_("threading").attr("main_thread")();
  main_thread = nb::cast<unsigned long>(thread.attr("ident"));
  pthread_atfork(nullptr, nullptr, [] {
    ++forks;
    main_thread = PyThread_get_thread_ident();
  });
}

unsigned fork_count() { return forks; }

void detail::release_gil() { released = PyEval_SaveThread(); }

void detail::retake_gil() {
  try {
    PyEval_RestoreThread(std::exchange(released, nullptr));
  } catch (...) {
    // The interpreter is exiting, and has ended this daemon thread by unwinding it. The frames
    // above would release Python objects without the GIL.
    for (;;) pause();
  }
}

int run_signal_handlers(void* /*context*/) {
  if (released == nullptr || PyThread_get_thread_ident() != main_thread) return 0;
  const Clock::time_point now = Clock::now();
  if (!was_interrupted && now - last_look < kSignalInterval) return 0;
  last_look = now;
  was_interrupted = with_gil(PyErr_CheckSignals) != 0;
  return was_interrupted ? 1 : 0;
}

}  // namespace rf::python
