#include "base/log.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/cancellation.hpp"

namespace rf {

void log_line(const Settings& settings, LogLevel level, int rank, std::string_view text) {
  if (level <= settings.log) print_for_rank(rank, text);
}

void print_for_rank(int rank, std::string_view text) {
  const std::string line = fmt::format("rankfold: rank {}: {}\n", rank, text);
  const NoCancellation no_cancellation;
  // A closed pipe must not kill the program.
  sigset_t broken_pipe;
  sigset_t previous;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &previous);
  if (write(STDERR_FILENO, line.data(), line.size()) < 0 && errno == EPIPE) {
    const timespec at_once{};
    sigtimedwait(&broken_pipe, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

}  // namespace rf
