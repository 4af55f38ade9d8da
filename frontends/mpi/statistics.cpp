#include "statistics.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>

namespace rf::mpi {
namespace {

// In the order of Reason.
constexpr std::array kReasons = {
    "",
    "non-blocking or among neighbours",
    "before MPI_Init or within MPI_Finalize",
    "on an inter-communicator",
    "between hosts, where MPI has a faster fabric",
    "between hosts, as RANKFOLD_MPI asks",
    "on a communicator that rankfold could not set up",
    "with memory, an op or a type that rankfold cannot serve on some rank",
    "on a communicator that is being freed",
};

std::array<std::atomic<uint64_t>, kReasons.size()> by_reason;
std::mutex list_mutex;

std::map<std::string_view, const Function*>& listed() {
  static auto& functions = *new std::map<std::string_view, const Function*>();
  return functions;
}

bool is_asked_for() {
  const char* setting = std::getenv("RANKFOLD_STATS");
  return setting != nullptr && std::string_view(setting) == "1";
}

}  // namespace

const bool Function::is_counting = is_asked_for();

const char* describe(Reason reason) { return kReasons[static_cast<size_t>(reason)]; }

void Function::record(Reason reason) {
  ++(reason == Reason::kNone ? handled_ : passed_);
  ++by_reason[static_cast<size_t>(reason)];
  if (is_listed_.exchange(true)) return;
  const std::scoped_lock lock(list_mutex);
  listed()[name_] = this;
}

void Function::print_all() {
  const std::scoped_lock lock(list_mutex);
  uint64_t passed = 0;
  std::string detail = fmt::format("  {:<34}{:>12}{:>12}\n", "function", "handled", "passed");
  for (const auto& [name, function] : listed()) {
    detail += fmt::format("  {:<34}{:>12}{:>12}\n", name, function->handled_.load(),
                          function->passed_.load());
  }
  for (size_t reason = 1; reason < kReasons.size(); ++reason) {
    const uint64_t calls = by_reason[reason].load();
    passed += calls;
    if (calls != 0) detail += fmt::format("  {} passed: {}\n", calls, kReasons[reason]);
  }
  const std::string text = fmt::format("rankfold: {} calls handled, {} passed to MPI\n{}",
                                       by_reason[0].load(), passed, detail);
  std::fputs(text.c_str(), stderr);
}

}  // namespace rf::mpi
