#include "run/output_forwarder.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/sizes.hpp"

namespace rf::tools {
namespace {

constexpr size_t kReadSize = 64 * kKiB;
// A longer line goes out in pieces, so that output with no newlines cannot exhaust memory.
constexpr size_t kLongestWholeLine = 16 * kMiB;
constexpr int kLauncherWriter = -1;

os::Descriptor make_event() {
  os::Descriptor event(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!event) throw_system("make an event descriptor", errno);
  return event;
}

bool same_file(int first, int second) {
  struct stat one{};
  struct stat other{};
  return fstat(first, &one) == 0 && fstat(second, &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

}  // namespace

std::string format_note(std::string_view message) {
  return fmt::format("rankfold run: {}\n", message);
}

OutputForwarder::OutputForwarder(bool tag_output, int first_rank)
    : tag_output_(tag_output),
      first_rank_(first_rank),
      standard_output_(STDOUT_FILENO),
      standard_error_(STDERR_FILENO),
      error_sink_(same_file(STDOUT_FILENO, STDERR_FILENO) ? &standard_output_ : &standard_error_),
      buffer_(kReadSize),
      requested_(make_event()),
      finished_(make_event()) {}

void OutputForwarder::add_rank(os::Descriptor output, os::Descriptor errors) {
  const std::string tag =
      tag_output_ ? fmt::format("[{}] ", first_rank_ + sources_.size() / 2) : "";
  const auto add = [&](os::Descriptor pipe, LineSink* sink) {
    if (fcntl(pipe.get(), F_SETFL, O_NONBLOCK) != 0) throw_system("set up a pipe", errno);
    sources_.push_back({.pipe = std::move(pipe),
                        .sink = sink,
                        .writer = static_cast<int>(sources_.size()),
                        .tag = tag,
                        .unfinished_line = {}});
  };
  add(std::move(output), &standard_output_);
  add(std::move(errors), error_sink_);
}

void OutputForwarder::start() { std::thread(&OutputForwarder::run, this).detach(); }

void OutputForwarder::say(std::string_view message, std::optional<int> after_rank) {
  const std::scoped_lock lock(mutex_);
  notes_.push_back({.line = format_note(message), .after_rank = after_rank});
  eventfd_write(requested_.get(), 1);
}

void OutputForwarder::finish() {
  const std::scoped_lock lock(mutex_);
  finishing_ = true;
  eventfd_write(requested_.get(), 1);
}

void OutputForwarder::run() {
  std::vector<pollfd> watched(sources_.size() + 1, {.fd = -1, .events = POLLIN, .revents = 0});
  watched.back().fd = requested_.get();
  for (bool finishing = false; !finishing;) {
    for (size_t i = 0; i < sources_.size(); ++i) {
      // Closing the pipe gives the rank the SIGPIPE that it would have got without a launcher.
      if (sources_[i].sink->error() != 0) sources_[i].pipe.reset();
      watched[i].fd = sources_[i].pipe.get();
    }
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (watched[i].revents != 0) forward_some(sources_[i]);
    }
    if (watched.back().revents != 0) finishing = serve_requests();
  }
  for (Source& source : sources_) {
    catch_up(source);
    close(source);
  }
  eventfd_write(finished_.get(), 1);
}

// Writes the waiting notes, and returns whether finish was called.
bool OutputForwarder::serve_requests() {
  std::unique_lock lock(mutex_);
  eventfd_t requests = 0;
  eventfd_read(requested_.get(), &requests);
  const std::vector<Note> notes = std::exchange(notes_, {});
  const bool finishing = finishing_;
  lock.unlock();

  for (const Note& note : notes) {
    if (note.after_rank) {
      const int index = *note.after_rank - first_rank_;
      catch_up(sources_[2 * index]);
      catch_up(sources_[2 * index + 1]);
    }
    write_note(note.line);
  }
  return finishing;
}

// Returns the number of bytes read.
size_t OutputForwarder::forward_some(Source& source) {
  const ssize_t count = read(source.pipe.get(), buffer_.data(), buffer_.size());
  if (count <= 0) {
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) close(source);
    return 0;
  }
  std::string_view text(buffer_.data(), count);
  std::string& line = source.unfinished_line;
  if (const size_t newline = text.rfind('\n'); newline != std::string_view::npos) {
    write(source, std::exchange(line, {}).append(text.substr(0, newline + 1)));
    text.remove_prefix(newline + 1);
  }
  line += text;
  if (line.size() > kLongestWholeLine) write(source, std::exchange(line, {}));
  return count;
}

// Forwards all that is in the pipe now, and no more than a pipeful: a writer may still be alive.
void OutputForwarder::catch_up(Source& source) {
  if (!source.pipe) return;
  for (ssize_t left = fcntl(source.pipe.get(), F_GETPIPE_SZ); left >= 0;) {
    const size_t count = forward_some(source);
    if (count == 0) return;
    left -= static_cast<ssize_t>(count);
  }
}

void OutputForwarder::close(Source& source) {
  source.pipe.reset();
  std::string line = std::exchange(source.unfinished_line, {});
  // Untagged output keeps its exact bytes, since it may not be text.
  if (!line.empty() && tag_output_) line += '\n';
  write(source, line);
}

void OutputForwarder::write(Source& source, std::string_view text) {
  source.sink->write(source.writer, source.tag, text);
  const int error = source.sink->error();
  if (error == EPIPE) {
    reader_left_ = true;
  } else if (error != 0 && !write_failed_.exchange(true)) {
    write_note(format_note("cannot write the output: " + std::generic_category().message(error)));
  }
}

void OutputForwarder::write_note(std::string_view line) {
  error_sink_->write(kLauncherWriter, "", line);
}

}  // namespace rf::tools
