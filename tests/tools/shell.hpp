// Runs the rankfold command as a user would, from a shell script.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "os/descriptor.hpp"

namespace rf::test {

struct Outcome {
  // The exit status, or minus the signal that killed the script.
  int status;
  std::string output;
  std::string errors;
};

// A bash script in its own process group, with `rankfold` on its PATH and no RANKFOLD_ variable
// set. Its standard input stays open and empty. Every wait throws after half a minute.
class Shell {
 public:
  explicit Shell(const std::string& script);
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  ~Shell();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void signal(int number) const;

  // The next lines of standard output, without their newlines.
  std::vector<std::string> read_lines(size_t count);
  // The next lines, each of which holds process ids.
  std::vector<pid_t> read_pids(size_t lines);
  void await_error_text(std::string_view text);

  // Waits for the exit without reading any output.
  int wait();
  // Reads the rest of the output, and waits for the exit.
  Outcome finish();

 private:
  pid_t pid_ = 0;
  os::Descriptor input_;
  os::Descriptor output_pipe_;
  os::Descriptor error_pipe_;
  std::string output_;
  std::string errors_;
};

[[nodiscard]] Outcome run_script(const std::string& script);

[[nodiscard]] std::vector<std::string> lines_of(const std::string& text);

// The letter that ps shows, such as 'T' for stopped; 'X' if the process is gone or a zombie.
[[nodiscard]] char state_of(pid_t pid);
[[nodiscard]] bool all_gone(const std::vector<pid_t>& pids);

// Whether the condition comes true within half a minute.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

}  // namespace rf::test
