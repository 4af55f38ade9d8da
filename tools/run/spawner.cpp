#include "run/spawner.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <tuple>

#include "base/error.hpp"

namespace rf::tools {
namespace {

// Returns the limit from before.
rlimit raise_descriptor_limit(int ranks) {
  rlimit previous{};
  if (getrlimit(RLIMIT_NOFILE, &previous) != 0) throw_system("read the descriptor limit", errno);
  // A rank takes two pipes while it runs, and a marker once it has exited.
  const rlim_t needed = 3 * static_cast<rlim_t>(ranks) + 16;
  if (needed > previous.rlim_max) {
    throw Error(RF_ERROR_SYSTEM,
                fmt::format("{} ranks need {} open files, but the hard limit (ulimit -Hn) is {}",
                            ranks, needed, previous.rlim_max));
  }
  const rlimit raised{.rlim_cur = previous.rlim_max, .rlim_max = previous.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) != 0) throw_system("raise the descriptor limit", errno);
  return previous;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

Spawner::Pipe::Pipe(int flags) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | flags) != 0) throw_system("make a pipe", errno);
  reader = os::Descriptor(ends[0]);
  writer = os::Descriptor(ends[1]);
}

Spawner::Spawner(const LaunchOptions& options, const HeldSignals& signals)
    : signals_(signals),
      command_(options.command),
      descriptor_limit_(raise_descriptor_limit(options.ranks)),
      parent_(getpid()),
      empty_input_(open("/dev/null", O_RDONLY | O_CLOEXEC)),
      load_errors_(O_NONBLOCK) {
  if (!empty_input_) throw_system("open /dev/null", errno);
  if (options.pin) shares_ = divide_cores(usable_cores(), options.ranks);
}

SpawnedRank Spawner::spawn(int rank, std::vector<std::string> variables) {
  Pipe output;
  Pipe errors;
  const std::vector<char*> arguments = null_terminated(command_);
  const pid_t pid = fork();
  if (pid < 0) {
    const int error_number = errno;
    throw_system(fmt::format("start rank {}", rank), error_number);
  }
  if (pid == 0) {
    const auto set = [](std::string& variable) { return putenv(variable.data()) == 0; };
    if (std::ranges::all_of(variables, set) && prepare_child(rank, output, errors)) {
      execvp(command_.front().c_str(), arguments.data());
    }
    const int error_number = errno;
    // If the pipe is full, another rank has already said the same.
    std::ignore = write(load_errors_.writer.get(), &error_number, sizeof(error_number));
    _exit(status_for_load_error(error_number));
  }
  // The child does this too: the group must exist before either of them goes on.
  setpgid(pid, pid);
  return {.pid = pid, .output = std::move(output.reader), .errors = std::move(errors.reader)};
}

bool Spawner::prepare_child(int rank, const Pipe& output, const Pipe& errors) const {
  // The last resort, should both of the launcher's processes be killed at once.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent_) return false;
  if (!shares_.empty()) pin_to(shares_[rank]);
  signals_.restore();
  return setpgid(0, 0) == 0 && (rank == 0 || dup2(empty_input_.get(), STDIN_FILENO) >= 0) &&
         dup2(output.writer.get(), STDOUT_FILENO) >= 0 &&
         dup2(errors.writer.get(), STDERR_FILENO) >= 0 &&
         setrlimit(RLIMIT_NOFILE, &descriptor_limit_) == 0;
}

std::optional<int> Spawner::take_load_error() {
  int error_number = 0;
  if (read(load_errors_.reader.get(), &error_number, sizeof(error_number)) <= 0) return {};
  return error_number;
}

int status_for_load_error(int error_number) { return error_number == ENOENT ? 127 : 126; }

}  // namespace rf::tools
