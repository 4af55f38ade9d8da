#include "observe/trace_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace rf::observe {
namespace {

constexpr std::string_view kHead =
    "{\"traceEvents\":[\n"
    R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"rankfold"}})";
constexpr std::string_view kTail = "\n],\"otherData\":{\"rankfold_trace_version\":1}}\n";
constexpr size_t kLongestEvent = 2048;

// The bytes whose locks have a meaning. They need not exist.
constexpr off_t kWriterByte = 0;
constexpr off_t kPresenceByte = 1;
constexpr off_t kFirstNumberByte = 2;

// The holder of the lock may have been stopped.
constexpr Duration kLongestLockWait = std::chrono::seconds(2);
constexpr Duration kLockNap = std::chrono::microseconds(100);

struct flock lock_on(off_t byte, short type) {
  struct flock lock{};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  lock.l_start = byte;
  lock.l_len = 1;
  return lock;
}

}  // namespace

class TraceFile::WriteLock {
 public:
  explicit WriteLock(const TraceFile& file) : descriptor_(file.file_.get()) {
    for (Stopwatch stopwatch; !file.try_lock(kWriterByte, F_WRLCK);) {
      if (stopwatch.elapsed() > kLongestLockWait) file.fail(EBUSY);
      std::this_thread::sleep_for(kLockNap);
    }
  }
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;
  ~WriteLock() {
    struct flock lock = lock_on(kWriterByte, F_UNLCK);
    fcntl(descriptor_, F_OFD_SETLK, &lock);
  }

 private:
  int descriptor_;
};

TraceFile::TraceFile(std::string path)
    : path_(std::move(path)),
      // A forked child that kept the descriptor would keep the locks.
      file_(os::ForkShield().adopt(
          open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666))) {
  struct stat status{};
  if (!file_ || fstat(file_.get(), &status) != 0) fail(errno);
  if (!S_ISREG(status.st_mode)) {
    throw_invalid("RANKFOLD_TRACE is \"{}\", which is not a regular file", path_);
  }
  const WriteLock lock(*this);
  if (!is_open_elsewhere() && ftruncate(file_.get(), 0) != 0) fail(errno);
  if (!try_lock(kPresenceByte, F_RDLCK)) fail(EBUSY);
  write_at(find_end(), kTail);
}

bool TraceFile::is_at(const std::string& path) const {
  struct stat own{};
  struct stat other{};
  return fstat(file_.get(), &own) == 0 && stat(path.c_str(), &other) == 0 &&
         own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

int TraceFile::claim_number(int first, int step) const {
  constexpr int kMostTries = 10000;
  for (int number = first; number < first + kMostTries * step; number += step) {
    if (try_lock(kFirstNumberByte + number, F_WRLCK)) return number;
  }
  fail(EBUSY);
}

void TraceFile::append(std::string_view events) const {
  const std::string text = std::string(events).append(kTail);
  const WriteLock lock(*this);
  const off_t end = find_end();
  try {
    write_at(end, text);
  } catch (const Error&) {
    write_at(end, kTail);
    throw;
  }
}

bool TraceFile::try_lock(off_t byte, short type) const {
  struct flock lock = lock_on(byte, type);
  if (fcntl(file_.get(), F_OFD_SETLK, &lock) == 0) return true;
  if (errno != EAGAIN && errno != EACCES && errno != EINTR) fail(errno);
  return false;
}

bool TraceFile::is_open_elsewhere() const {
  struct flock lock = lock_on(kPresenceByte, F_WRLCK);
  if (fcntl(file_.get(), F_OFD_GETLK, &lock) != 0) fail(errno);
  return lock.l_type != F_UNLCK;
}

off_t TraceFile::find_end() const {
  std::array<char, kLongestEvent> buffer{};
  const off_t start = std::max<off_t>(lseek(file_.get(), 0, SEEK_END) - std::ssize(buffer), 0);
  const ssize_t length = pread(file_.get(), buffer.data(), buffer.size(), start);
  if (length < 0) fail(errno);
  const std::string_view last(buffer.data(), static_cast<size_t>(length));
  if (last.ends_with(kTail)) return start + length - std::ssize(kTail);
  // A writer was killed in mid-write, so its last event goes.
  if (const size_t event = last.rfind(kEventPrefix); event != std::string_view::npos) {
    return start + static_cast<off_t>(event);
  }
  write_at(0, kHead);
  return std::ssize(kHead);
}

// The file then ends with text.
void TraceFile::write_at(off_t offset, std::string_view text) const {
  const off_t end = offset + std::ssize(text);
  // Growing a file past this limit would raise SIGXFSZ, which kills the process.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && std::cmp_less(limit.rlim_cur, end)) fail(EFBIG);
  while (!text.empty()) {
    const ssize_t written = pwrite(file_.get(), text.data(), text.size(), end - std::ssize(text));
    if (written < 0 && errno != EINTR) fail(errno);
    if (written > 0) text.remove_prefix(static_cast<size_t>(written));
  }
  if (lseek(file_.get(), 0, SEEK_END) > end && ftruncate(file_.get(), end) != 0) fail(errno);
}

void TraceFile::fail(int error_number) const {
  throw_system(fmt::format("write \"{}\", which RANKFOLD_TRACE names", path_), error_number);
}

}  // namespace rf::observe
