#include "tools/shell.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <utility>

namespace rf::test {
namespace {

using namespace std::chrono_literals;

// The reading end, then the writing end.
std::pair<os::Descriptor, os::Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  return {os::Descriptor(ends[0]), os::Descriptor(ends[1])};
}

// Appends what is there now. Returns whether the pipe has ended.
bool read_available(const os::Descriptor& pipe, std::string& text) {
  std::array<char, 65536> buffer{};
  ssize_t count = 0;
  while ((count = read(pipe.get(), buffer.data(), buffer.size())) > 0) {
    text.append(buffer.data(), count);
  }
  return count == 0;
}

void await(const std::string& what, const std::function<bool()>& condition) {
  if (!eventually(condition)) throw std::runtime_error("gave up waiting for " + what);
}

// The tests themselves may have been started with signals ignored, as by nohup.
void reset_signals() {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace

Shell::Shell(const std::string& script) {
  const std::string whole = "unset ${!RANKFOLD_@}; PATH='" RANKFOLD_BIN_DIR "':$PATH\n" + script;
  auto input = make_pipe();
  auto output = make_pipe();
  auto errors = make_pipe();
  pid_ = fork();  // NOLINT(cppcoreguidelines-prefer-member-initializer): the pipes come first.
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ == 0) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    reset_signals();
    dup2(input.first.get(), STDIN_FILENO);
    dup2(output.second.get(), STDOUT_FILENO);
    dup2(errors.second.get(), STDERR_FILENO);
    execlp("bash", "bash", "-o", "pipefail", "-c", whole.c_str(), nullptr);
    _exit(127);
  }
  setpgid(pid_, pid_);
  input_ = std::move(input.second);
  output_pipe_ = std::move(output.first);
  error_pipe_ = std::move(errors.first);
  fcntl(output_pipe_.get(), F_SETFL, O_NONBLOCK);
  fcntl(error_pipe_.get(), F_SETFL, O_NONBLOCK);
}

// The script is reaped only here, so its id cannot pass to a stranger before it is signalled.
Shell::~Shell() {
  killpg(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Shell::signal(int number) const { kill(pid_, number); }

std::vector<std::string> Shell::read_lines(size_t count) {
  std::vector<std::string> lines;
  while (lines.size() < count) {
    await("a line of output", [&] {
      read_available(output_pipe_, output_);
      return output_.find('\n') != std::string::npos;
    });
    lines.push_back(output_.substr(0, output_.find('\n')));
    output_.erase(0, lines.back().size() + 1);
  }
  return lines;
}

std::vector<pid_t> Shell::read_pids(size_t lines) {
  std::vector<pid_t> pids;
  for (const std::string& line : read_lines(lines)) {
    std::istringstream words(line);
    for (pid_t pid = 0; words >> pid;) pids.push_back(pid);
    if (!words.eof()) throw std::runtime_error("not process ids: " + line);
  }
  return pids;
}

void Shell::await_error_text(std::string_view text) {
  await(std::string(text), [&] {
    read_available(error_pipe_, errors_);
    return errors_.find(text) != std::string::npos;
  });
}

int Shell::wait() {
  siginfo_t end{};
  await("the script to exit", [&] {
    return waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid != 0;
  });
  return end.si_code == CLD_EXITED ? end.si_status : -end.si_status;
}

Outcome Shell::finish() {
  await("the output to end", [&] {
    const bool output_ended = read_available(output_pipe_, output_);
    return read_available(error_pipe_, errors_) && output_ended;
  });
  return {.status = wait(), .output = output_, .errors = errors_};
}

Outcome run_script(const std::string& script) { return Shell(script).finish(); }

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

char state_of(pid_t pid) {
  std::ifstream file("/proc/" + std::to_string(pid) + "/stat");
  std::string stat;
  if (!std::getline(file, stat)) return 'X';
  const char state = stat.at(stat.rfind(')') + 2);
  return state == 'Z' ? 'X' : state;
}

bool all_gone(const std::vector<pid_t>& pids) {
  return std::ranges::all_of(pids, [](pid_t pid) { return state_of(pid) == 'X'; });
}

bool eventually(const std::function<bool()>& condition) {
  const auto give_up_at = std::chrono::steady_clock::now() + 30s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up_at) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

}  // namespace rf::test
