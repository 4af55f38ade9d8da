#include "api/support/process_state.hpp"

#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

namespace rf::test {

namespace fs = std::filesystem;

char thread_state(pid_t process, pid_t thread) {
  std::ifstream file("/proc/" + std::to_string(process) + "/task/" + std::to_string(thread) +
                     "/stat");
  std::string line;
  std::getline(file, line);
  const size_t name_end = line.rfind(") ");
  return name_end == std::string::npos ? '?' : line.at(name_end + 2);
}

int thread_count() {
  return static_cast<int>(std::distance(fs::directory_iterator("/proc/self/task"), {}));
}

std::map<int, std::string> open_descriptors() {
  std::map<int, std::string> targets;
  for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
    std::error_code closed_meanwhile;
    const fs::path target = fs::read_symlink(entry, closed_meanwhile);
    const bool is_this_listing = target.filename() == "fd";
    if (!closed_meanwhile && !is_this_listing) targets[std::stoi(entry.path().filename())] = target;
  }
  return targets;
}

std::vector<Mapping> shared_mappings() {
  std::vector<Mapping> mappings;
  std::ifstream file("/proc/self/maps");
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    size_t begin = 0;
    size_t end = 0;
    char dash = 0;
    std::string permissions;
    std::string skipped;
    std::string path;
    fields >> std::hex >> begin >> dash >> end >> permissions;
    fields >> skipped >> skipped >> skipped >> path;
    if (permissions.ends_with('s')) mappings.push_back({.bytes = end - begin, .path = path});
  }
  return mappings;
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

namespace {

void assign(const char* name, const char* value) {
  if (value == nullptr) {
    unsetenv(name);
  } else {
    setenv(name, value, 1);
  }
}

}  // namespace

ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name) {
  if (const char* old_value = std::getenv(name)) old_value_ = old_value;
  assign(name, value);
}

ScopedVariable::~ScopedVariable() { assign(name_, old_value_ ? old_value_->c_str() : nullptr); }

}  // namespace rf::test
