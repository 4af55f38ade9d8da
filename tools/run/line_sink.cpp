#include "run/line_sink.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace rf::tools {

void LineSink::write(int writer, std::string_view tag, std::string_view text) {
  if (text.empty()) return;
  if (within_line_ && writer != last_writer_) {
    write_all("\n");
    within_line_ = false;
  }
  last_writer_ = writer;
  if (tag.empty()) {
    write_all(text);
    within_line_ = !text.ends_with('\n');
    return;
  }
  tagged_.clear();
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    if (!within_line_) tagged_ += tag;
    tagged_ += line;
    within_line_ = !line.ends_with('\n');
    text.remove_prefix(line.size());
  }
  write_all(tagged_);
}

void LineSink::write_all(std::string_view bytes) {
  while (!bytes.empty() && error_ == 0) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      // Another user of the descriptor made it non-blocking.
      pollfd writable{.fd = descriptor_, .events = POLLOUT, .revents = 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      error_ = errno;
    }
  }
}

}  // namespace rf::tools
