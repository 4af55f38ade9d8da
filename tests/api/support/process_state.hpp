// What the operating system says about a process.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rf::test {

// The kernel's letter, such as 'S' for asleep and 'T' for stopped; '?' if there is no such thread.
[[nodiscard]] char thread_state(pid_t process, pid_t thread);

struct Mapping {
  size_t bytes;
  std::string path;
};

// The rest is about the calling process.
[[nodiscard]] int thread_count();
// What each open descriptor refers to.
[[nodiscard]] std::map<int, std::string> open_descriptors();
[[nodiscard]] std::vector<Mapping> shared_mappings();
[[nodiscard]] double cpu_seconds();

// Sets a variable, or with nullptr unsets it, for its lifetime. Use it while no rank runs.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> old_value_;
};

}  // namespace rf::test
