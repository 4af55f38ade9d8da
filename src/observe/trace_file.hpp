// A file in Chrome's JSON trace format that any number of processes write at once.
//
// Each event is one line. A writer takes a lock, and replaces the end of the file by its events and
// a new end, so the file is valid JSON whoever is killed between two writes. The kernel releases
// the locks of a process that dies.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "os/descriptor.hpp"

namespace rf::observe {

// Every event starts with this, and holds no other line break.
inline constexpr std::string_view kEventPrefix = ",\n";

class TraceFile {
 public:
  // Starts the file afresh, unless a living process has it open. Throws if it cannot be written.
  explicit TraceFile(std::string path);

  // Whether path leads to this very file.
  [[nodiscard]] bool is_at(const std::string& path) const;

  // The lowest of first, first + step, ... that no other process has. It is kept with the file.
  [[nodiscard]] int claim_number(int first, int step) const;

  // Throws if the events are lost. The file stays valid.
  void append(std::string_view events) const;

 private:
  class WriteLock;

  [[nodiscard]] bool try_lock(off_t byte, short type) const;
  [[nodiscard]] bool is_open_elsewhere() const;
  // Where the next event goes.
  [[nodiscard]] off_t find_end() const;
  void write_at(off_t offset, std::string_view text) const;
  [[noreturn]] void fail(int error_number) const;

  std::string path_;
  os::Descriptor file_;
};

}  // namespace rf::observe
