#include "transport/stream/link.hpp"

#include <cstring>

namespace rf::transport {
namespace {

using Keeping = Outbox::Keeping;

constexpr size_t kDrainBytes = 256 * kKiB;

}  // namespace

template <typename Work>
auto Link::with_outbox(const Work& work) {
  std::unique_lock lock(mutex_);
  const auto result = work();
  has_backlog_ = !outbox_.is_empty();
  known_written_ = outbox_.written();
  const bool needs_help = outbox_.starts_with_copy() && !is_flushed_behind_;
  const bool is_broken = outbox_.has_ended() && !has_stopped_sending_;
  lock.unlock();
  if (needs_help) [[unlikely]] {
    const auto reactor_lock = owner_.reactor().lock();
    lock.lock();
    update_watch();
  } else if (is_broken) [[unlikely]] {
    report_break();
  }
  return result;
}

bool Link::has_room() {
  if (!is_attached()) [[unlikely]] {
    if (std::exchange(has_asked_, true)) return false;
    const auto lock = owner_.reactor().lock();
    owner_.connect(peer_, lane_);
    return false;
  }
  return with_outbox([&] {
    outbox_.flush(*stream_, Keeping::kLent);
    return !has_stopped_sending_ && outbox_.has_room();
  });
}

uint64_t Link::send(const Message& message, const std::byte* data, Keeping keeping) {
  ++sent_;
  return with_outbox([&] {
    outbox_.push(*stream_, message, data, keeping);
    return outbox_.end();
  });
}

uint64_t Link::flush() {
  return with_outbox([&] {
    outbox_.flush(*stream_, Keeping::kLent);
    return outbox_.written();
  });
}

Arrival Link::peek(const Message& message, std::span<std::byte> sink) {
  if (!is_attached()) return {nullptr, message.stamp};
  const Arrival arrival = inbox_.peek(*this, message, sink, peer_);
  is_starved_ = arrival.data == nullptr && arrival.stamp == message.stamp;
  return arrival;
}

void Link::release() {
  inbox_.release();
  released_.store(released_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

bool Link::has_unread() { return is_attached() && inbox_.has_any(*this); }

size_t Link::read(std::span<std::byte> room) {
  std::unique_lock lock(mutex_);
  // A thread may still be in a call while its process exits.
  if (is_dropping_) return 0;
  if (!spill_.empty()) [[unlikely]] {
    const size_t bytes = std::min(room.size(), spill_.size() - spill_used_);
    std::memcpy(room.data(), &spill_[spill_used_], bytes);
    spill_used_ += bytes;
    if (spill_used_ == spill_.size()) {
      spill_ = {};
      spill_used_ = 0;
    }
    return bytes;
  }
  const os::Transferred result = has_input_ended_ ? os::Transferred{0, true} : stream_->read(room);
  has_input_ended_ = result.has_ended;
  lock.unlock();
  if (result.has_ended) report_break();
  return result.bytes;
}

void Link::report_break() {
  if (std::exchange(has_reported_, true)) return;
  const auto lock = owner_.reactor().lock();
  owner_.note_break(peer_);
  owner_.note_activity(peer_);
}

void Link::arm() {
  std::unique_lock lock(mutex_);
  sleeper_wants_.read |= std::exchange(is_starved_, false);
  sleeper_wants_.write = !outbox_.is_empty();
  // The reactor has done what the sleeper would wait for.
  const bool has_caught_up = std::exchange(has_backlog_, !outbox_.is_empty()) && !has_backlog_;
  const bool can_go_on = has_caught_up || (sleeper_wants_.read && !spill_.empty());
  update_watch();
  lock.unlock();
  if (can_go_on) owner_.note_activity(peer_);
}

void Link::attach(Network& network, const os::Service& service, os::Descriptor socket) {
  const std::scoped_lock lock(mutex_);
  stream_ = network.open(service, std::move(socket), [this] { serve(); });
  is_attached_.store(true, std::memory_order_release);
  finish_if_due();
  update_watch();
}

void Link::stop_sending() {
  const std::scoped_lock lock(mutex_);
  has_stopped_sending_ = true;
  if (!stream_) return;
  finish_if_due();
  update_watch();
}

void Link::drain(bool keep) {
  const std::scoped_lock lock(mutex_);
  is_dropping_ |= !keep;
  is_draining_ = true;
  if (!stream_) return;
  read_to_end();
  finish_if_due();
  update_watch();
}

bool Link::is_drained() {
  const std::scoped_lock lock(mutex_);
  return !stream_ || has_input_ended_;
}

bool Link::is_settled() {
  const std::scoped_lock lock(mutex_);
  return !stream_ || has_input_ended_ || (has_finished_writing_ && stream_->is_acknowledged());
}

void Link::serve() {
  {
    const std::scoped_lock lock(mutex_);
    sleeper_wants_ = {};
    outbox_.flush(*stream_, Keeping::kCopied);
    if (is_draining_) read_to_end();
    finish_if_due();
    update_watch();
  }
  owner_.note_activity(peer_);
}

void Link::read_to_end() {
  std::array<std::byte, kDrainBytes / 16> buffer;
  for (size_t total = 0; !has_input_ended_ && total < kDrainBytes;) {
    const os::Transferred result = stream_->read(buffer);
    has_input_ended_ = result.has_ended;
    if (result.bytes == 0) break;
    if (!is_dropping_) spill_.insert(spill_.end(), buffer.begin(), buffer.begin() + result.bytes);
    total += result.bytes;
  }
}

// What follows a lent message is of calls that have failed, and is dropped with it.
void Link::finish_if_due() {
  const bool is_due = has_stopped_sending_ && !outbox_.starts_with_copy();
  if (!is_due || std::exchange(has_finished_writing_, true)) return;
  outbox_.close();
  stream_->finish_writing();
}

void Link::update_watch() {
  is_flushed_behind_ = outbox_.starts_with_copy();
  stream_->watch({.read = !has_input_ended_ && (is_draining_ || sleeper_wants_.read),
                  .write = is_flushed_behind_ || (sleeper_wants_.write && !outbox_.is_empty())});
}

}  // namespace rf::transport
