// Starts the ranks of a job on this host and sees them to their end.
#pragma once

#include <string>
#include <vector>

namespace rf::tools {

struct LaunchOptions {
  int ranks = 1;  // On this host.
  // The program, looked up in PATH unless it has a slash, and its arguments.
  std::vector<std::string> command{};
  // Let the other ranks run on when one fails.
  bool keep_going = false;
  // Start each line of output with "[rank] ".
  bool tag_output = false;
  // Give each rank its own share of the processors, if there are enough.
  bool pin = true;
  // How long ranks have to end after a signal that asks them to, before they are killed.
  double kill_after_seconds = 5;
  // A job that spans hosts has a launcher on each. They meet at HOST:PORT, on host 0.
  int hosts = 1;
  int host_index = 0;
  std::string rendezvous{};
  // For a program that starts the job and explains its failures itself, as rankfold.spawn does: a
  // socket that gets "RANK WAIT_STATUS" as each rank ends. The job then ends with that program.
  int report_to = -1;
};

// Returns 0, or the status of the first rank that failed (128 + the signal, if one killed it), or
// 127 or 126 if the program is missing or cannot be run. Says on standard error what went wrong.
// If the caller got SIGINT and the job died of it, so does the caller.
// Throws rf::Error for bad options, or if the system refuses what the launcher itself needs.
// The caller must have only one thread.
[[nodiscard]] int launch(const LaunchOptions& options);

}  // namespace rf::tools
