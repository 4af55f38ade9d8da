#include "run/children.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace rf::tools {
namespace {

using namespace std::chrono_literals;

bool can_wait_for(idtype_t kind, pid_t id) {
  siginfo_t info{};
  return waitid(kind, id, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

Subreaper::Subreaper() {
  if (prctl(PR_GET_CHILD_SUBREAPER, &previous_) != 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    throw_system("adopt the job's orphaned processes", errno);
  }
}

Subreaper::~Subreaper() { prctl(PR_SET_CHILD_SUBREAPER, previous_); }

bool has_children() { return can_wait_for(P_ALL, 0); }

ProcessIds list_children() {
  ProcessIds children;
  if (!has_children()) return children;
  // /proc only proposes numbers. Asking waitid means that no stranger is ever signalled, even if
  // /proc belongs to another namespace.
  std::error_code no_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", no_proc)) {
    const std::string name = entry.path().filename();
    pid_t pid = 0;
    std::from_chars(name.data(), name.data() + name.size(), pid);
    if (pid > 0 && can_wait_for(P_PID, pid)) children.insert(pid);
  }
  return children;
}

bool is_dying_of_signal(pid_t child) {
  // The kernel's PF_SIGNALED. PF_EXITING would also match a main thread that left others running.
  constexpr unsigned kSignalled = 0x400;
  constexpr int kFieldsFromNameToFlags = 7;
  std::ifstream file(fmt::format("/proc/{}/stat", child));
  std::string stat;
  if (!std::getline(file, stat, '\0')) return false;
  // The name, in parentheses, can hold any character.
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int field = 1; field < kFieldsFromNameToFlags; ++field) fields >> skipped;
  unsigned flags = 0;
  return fields >> flags && (flags & kSignalled) != 0;
}

void signal_groups(const ProcessIds& children, int signal) {
  ProcessIds signalled;
  for (const pid_t child : children) {
    const pid_t group = getpgid(child);
    if (group <= 1 || group == getpgrp()) {
      kill(child, signal);
    } else if (signalled.insert(group).second) {
      killpg(group, signal);
    }
  }
}

void kill_children(const ProcessIds& spared) {
  const auto give_up_at = Clock::now() + 10s;
  while (Clock::now() < give_up_at) {
    ProcessIds children = list_children();
    for (const pid_t child : spared) children.erase(child);
    if (children.empty()) return;
    signal_groups(children, SIGKILL);
    std::this_thread::sleep_for(1ms);
    for (const pid_t child : children) waitpid(child, nullptr, WNOHANG);
  }
}

}  // namespace rf::tools
