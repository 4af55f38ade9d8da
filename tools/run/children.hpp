// Finds and ends what a job left running. A subreaper inherits every orphan below it, so ending
// its children until it has none ends all of its descendants, wherever they tried to hide.
#pragma once

#include <sys/types.h>

#include <set>

namespace rf::tools {

using ProcessIds = std::set<pid_t>;

// While this lives, orphans below this process become its children.
class Subreaper {
 public:
  Subreaper();
  Subreaper(const Subreaper&) = delete;
  Subreaper& operator=(const Subreaper&) = delete;
  ~Subreaper();

 private:
  int previous_ = 0;
};

// Both count children that have exited but are not yet reaped.
[[nodiscard]] bool has_children();
[[nodiscard]] ProcessIds list_children();

// Whether a signal has ended this child, which may still be freeing its memory.
[[nodiscard]] bool is_dying_of_signal(pid_t child);

// Signals, once each, the process groups of these unreaped children, but never the caller's own.
void signal_groups(const ProcessIds& children, int signal);

// Kills and reaps every child but the spared, and the orphans that this makes. Gives up after a
// few seconds on any that will not die, such as those of another user.
void kill_children(const ProcessIds& spared = {});

}  // namespace rf::tools
