#include "tune/store.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "algorithms/tuning_file.hpp"
#include "base/error.hpp"
#include "os/descriptor.hpp"
#include "tune/rules.hpp"

namespace rf::tune {
namespace {

// A link stays, and the file that it names is replaced or made.
std::filesystem::path follow_links(std::filesystem::path path) {
  constexpr int kMostLinks = 40;
  std::error_code no_link;
  for (int links = 0; links < kMostLinks; ++links) {
    const std::filesystem::path next = std::filesystem::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

// A new file beside the target, which takes its place or vanishes.
class Draft {
 public:
  explicit Draft(const std::string& target) : target_(follow_links(target)) {
    if (access(target_.c_str(), W_OK) != 0 && errno != ENOENT) fail();
    path_ = fmt::format("{}.{}.tmp", target_, getpid());
    file_ = os::Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file_) fail();
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { unlink(path_.c_str()); }

  void publish(std::string_view text) {
    while (!text.empty()) {
      const ssize_t written = write(file_.get(), text.data(), text.size());
      if (written < 0) fail();
      text.remove_prefix(written);
    }
    struct stat old{};
    if (stat(target_.c_str(), &old) == 0 && fchmod(file_.get(), old.st_mode) != 0) fail();
    if (fsync(file_.get()) != 0 || rename(path_.c_str(), target_.c_str()) != 0) fail();
  }

 private:
  [[noreturn]] void fail() const {
    const int error_number = errno;
    throw_system(fmt::format("write the tuning file \"{}\"", target_), error_number);
  }

  std::string target_;
  std::string path_;
  os::Descriptor file_;
};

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
  const Draft trial(path);
}

void store(const std::string& path, std::span<const Row> rows) {
  Tuning tuning = load_if_any(path);
  update_rules(tuning.rules, rows);
  Draft(path).publish(algorithms::format_tuning(tuning.rules, tuning.about));
}

}  // namespace rf::tune
