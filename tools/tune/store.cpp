#include "tune/store.hpp"

#include <sys/stat.h>

#include <cerrno>

#include "algorithms/tuning_file.hpp"
#include "base/error.hpp"
#include "draft.hpp"
#include "tune/rules.hpp"

namespace rf::tune {
namespace {

constexpr const char* kKind = "tuning file";

// What is there must be a tuning file, or empty.
Tuning load_if_any(const std::string& path) {
  struct stat facts{};
  const bool is_new = stat(path.c_str(), &facts) != 0
                          ? errno == ENOENT
                          : S_ISREG(facts.st_mode) && facts.st_size == 0;
  if (is_new) return {.about = fmt::format("Measured by rankfold {}", rf_version())};
  try {
    return algorithms::load_tuning(path, "--output");
  } catch (const Error& error) {
    throw_invalid("{}. It is left as it is: remove it, or name another", error.what());
  }
}

}  // namespace

void check_can_store(const std::string& path) {
  if (path.empty()) throw_invalid("--output is empty; name a file");
  std::ignore = load_if_any(path);
  const tools::Draft trial(path, kKind);
}

void store(const std::string& path, std::span<const Row> rows) {
  Tuning tuning = load_if_any(path);
  update_rules(tuning.rules, rows);
  tools::Draft draft(path, kKind);
  draft.append(algorithms::format_tuning(tuning.rules, tuning.about));
  draft.publish();
}

}  // namespace rf::tune
