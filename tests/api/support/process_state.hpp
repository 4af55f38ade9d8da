// What the operating system says about a process.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rf::test {

// The kernel's letter, such as 'S' for asleep and 'T' for stopped; '?' if there is no such thread.
[[nodiscard]] char thread_state(pid_t process, pid_t thread);
// Whether the library's network thread there has work to do.
[[nodiscard]] bool is_network_busy(pid_t process);

struct Mapping {
  size_t bytes;
  std::string path;
};

struct InternetSocket {
  int descriptor;
  bool is_listening;
  bool is_on_loopback;
};

// The rest is about the calling process.
[[nodiscard]] int thread_count();
// What each open descriptor refers to.
[[nodiscard]] std::map<int, std::string> open_descriptors();
[[nodiscard]] std::vector<InternetSocket> internet_sockets();
[[nodiscard]] std::vector<Mapping> shared_mappings();
[[nodiscard]] double cpu_seconds();
// As a container's policy would, but for the calling thread and those that it starts.
void forbid_system_call(uint32_t number);
// For before a fork: a sanitizer's allocator stays locked in the child if a thread was inside it.
void await_other_threads_asleep();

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
