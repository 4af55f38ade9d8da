#include "os/thread.hpp"

#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "base/error.hpp"

namespace rf::os {

std::thread start_thread(const char* name, const std::function<void()>& body) {
  // The new thread inherits the mask.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  std::thread thread;
  int error = 0;
  try {
    thread = std::thread([name, body] {
      pthread_setname_np(pthread_self(), name);
      body();
    });
  } catch (const std::system_error& failure) {
    error = failure.code().value();
  } catch (const std::bad_alloc&) {
    error = ENOMEM;
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (error != 0) throw_system("start a thread", error);
  return thread;
}

}  // namespace rf::os
