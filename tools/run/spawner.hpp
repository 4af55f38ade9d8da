// Starts the process of each rank.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "os/descriptor.hpp"
#include "run/cores.hpp"
#include "run/launcher.hpp"
#include "run/signals.hpp"

namespace rf::tools {

struct SpawnedRank {
  pid_t pid;
  // The reading ends of its standard output and standard error.
  os::Descriptor output;
  os::Descriptor errors;
};

class Spawner {
 public:
  // Raises this process's descriptor limit to what the job needs. Ranks get the old limit.
  Spawner(const LaunchOptions& options, const HeldSignals& signals);

  // Starts a rank in a process group of its own, with these "NAME=value" added to its environment.
  // rank counts from 0 on this host. Does not wait for the program to load. The caller must have
  // only one thread.
  [[nodiscard]] SpawnedRank spawn(int rank, std::vector<std::string> variables);

  // The errno of a rank that could not load the program. It is here by the time that rank exits.
  [[nodiscard]] std::optional<int> take_load_error();

 private:
  struct Pipe {
    explicit Pipe(int flags = 0);
    os::Descriptor reader;
    os::Descriptor writer;
  };

  [[nodiscard]] bool prepare_child(int rank, const Pipe& output, const Pipe& errors) const;

  const HeldSignals& signals_;
  std::vector<std::string> command_;
  std::vector<Processors> shares_;
  rlimit descriptor_limit_;
  pid_t parent_;
  os::Descriptor empty_input_;
  Pipe load_errors_;
};

// What a shell returns for a program that failed to load with this errno.
[[nodiscard]] int status_for_load_error(int error_number);

}  // namespace rf::tools
