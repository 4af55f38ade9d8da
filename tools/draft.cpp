#include "draft.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "base/error.hpp"

namespace rf::tools {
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

}  // namespace

Draft::Draft(const std::string& target, const char* what)
    : target_(follow_links(target)), what_(what) {
  struct stat old{};
  if (stat(target_.c_str(), &old) == 0 && !S_ISREG(old.st_mode)) {
    throw_invalid("cannot write the {} \"{}\": it is not a regular file", what_, target_);
  }
  if (access(target_.c_str(), W_OK) != 0 && errno != ENOENT) fail();
  path_ = fmt::format("{}.{}.tmp", target_, getpid());
  file_ = os::Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file_) fail();
}

Draft::~Draft() { unlink(path_.c_str()); }

void Draft::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file_.get(), bytes.data(), bytes.size());
    if (written < 0) fail();
    bytes.remove_prefix(written);
  }
}

void Draft::publish() {
  struct stat old{};
  if (stat(target_.c_str(), &old) == 0 && fchmod(file_.get(), old.st_mode) != 0) fail();
  if (fsync(file_.get()) != 0 || rename(path_.c_str(), target_.c_str()) != 0) fail();
}

void Draft::fail() const {
  const int error_number = errno;
  throw_system(fmt::format("write the {} \"{}\"", what_, target_), error_number);
}

}  // namespace rf::tools
