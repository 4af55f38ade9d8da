#include "hlo/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "base/error.hpp"

namespace rf::tools {

InputFile::InputFile(const std::string& path, size_t most_bytes, std::string_view start)
    : name_(path == "-" ? "<stdin>" : path),
      path_(path),
      file_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat facts{};
  if (!file_ || fstat(file_.get(), &facts) != 0) fail();
  // Such a name would mean another file in a child.
  const bool is_own = path == "-" || path.starts_with("/dev/fd/") || path == "/dev/stdin";
  if (!S_ISREG(facts.st_mode)) read_into_memory(most_bytes, start);
  if (!S_ISREG(facts.st_mode) || is_own)
    path_ = fmt::format("/proc/{}/fd/{}", getpid(), file_.get());
  if (fstat(file_.get(), &facts) != 0) fail();
  if (facts.st_size == 0) return;
  const void* mapped = mmap(nullptr, facts.st_size, PROT_READ, MAP_PRIVATE, file_.get(), 0);
  if (mapped == MAP_FAILED) fail();
  bytes_ = {static_cast<const char*>(mapped), static_cast<size_t>(facts.st_size)};
}

InputFile::~InputFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void InputFile::read_into_memory(size_t most_bytes, std::string_view start) {
  os::Descriptor memory(memfd_create("rankfold-input", MFD_CLOEXEC));
  if (!memory) fail();
  std::vector<char> piece(size_t{1} << 20);
  for (size_t total = 0; total <= most_bytes;) {
    const ssize_t size = read(file_.get(), piece.data(), piece.size());
    if (size == 0) break;
    if (size < 0 || write(memory.get(), piece.data(), size) != size) fail();
    const size_t common = std::min<size_t>(size, start.size());
    if (!start.starts_with({piece.data(), common})) break;
    start.remove_prefix(common);
    total += size;
  }
  file_ = std::move(memory);
}

void InputFile::fail() const { throw_invalid("cannot read {}: {}", name_, std::strerror(errno)); }

}  // namespace rf::tools
