#include "bootstrap/line.hpp"

#include <array>

#include "os/tcp_socket.hpp"

namespace rf::bootstrap {
namespace {

constexpr Duration kCheckInterval = std::chrono::seconds(1);

bool means_closed(int error) { return error == 0 || error == ECONNRESET || error == EPIPE; }

}  // namespace

Line::Line(const os::Service& service, os::Descriptor socket, Duration keepalive, Handlers handlers)
    : shared_(std::make_shared<Shared>(Shared{std::move(handlers)})),
      socket_(std::move(socket)),
      keepalive_(keepalive),
      watch_(service, socket_.get(),
             [this] {
               flush();
               read();
             }),
      flusher_(service, [this] { flush(); }),
      checker_(service, [this] { check_silence(); }) {
  os::keep_alive(socket_, keepalive);
}

Line::~Line() {
  write();
  shared_->is_over = true;
}

void Line::send(const Bytes& frame) {
  if (shared_->is_over) return;
  const auto length = std::bit_cast<std::array<std::byte, 4>>(static_cast<uint32_t>(frame.size()));
  unsent_.insert(unsent_.end(), length.begin(), length.end());
  unsent_.insert(unsent_.end(), frame.begin(), frame.end());
  flusher_.start({});
  checker_.start(kCheckInterval);
}

// A failure does not end the line: what the peer said before it went is still to be read.
void Line::write() {
  if (unsent_.empty()) return;
  const os::Transferred result = os::write_tcp(socket_, unsent_);
  if (result.has_ended && write_error_ == 0) write_error_ = result.error;
  const size_t done = result.has_ended ? unsent_.size() : result.bytes;
  unsent_.erase(unsent_.begin(), unsent_.begin() + static_cast<ptrdiff_t>(done));
}

void Line::flush() {
  write();
  watch_.set({.read = true, .write = !unsent_.empty()});
}

void Line::read() {
  std::array<std::byte, 16 * kKiB> buffer;
  const os::Transferred result = os::read_tcp(socket_, buffer);
  if (result.has_ended) {
    return end(means_closed(result.error) && means_closed(write_error_) ? End::kClosed
                                                                        : End::kSilent);
  }
  decoder_.feed(std::span(buffer).first(result.bytes));
  const std::shared_ptr<Shared> shared = shared_;
  try {
    while (const std::optional<Bytes> frame = decoder_.next()) {
      shared->handlers.on_frame(*frame);
      if (shared->is_over) return;
    }
  } catch (const Error& error) {
    if (error.status() != RF_ERROR_INTERNAL) throw;
    if (!shared->is_over) end(End::kMalformed);
  }
}

// An idle line needs no checks: the kernel's keepalive watches that.
void Line::check_silence() {
  if (os::has_fallen_silent(socket_, keepalive_)) return end(End::kSilent);
  if (!os::is_acknowledged(socket_)) checker_.start(kCheckInterval);
}

void Line::end(End why) {
  const std::shared_ptr<Shared> shared = shared_;
  shared->is_over = true;
  unsent_.clear();
  watch_.set({});
  flusher_.cancel();
  checker_.cancel();
  shared->handlers.on_end(why);
}

}  // namespace rf::bootstrap
