#include "transport/stream/outbox.hpp"

#include <array>
#include <cstring>

#include "base/sizes.hpp"

namespace rf::transport {
namespace {

constexpr size_t kHeaderBytes = sizeof(MessageHeader);
// The kernel takes one piece faster than two.
constexpr size_t kLongestJoined = 2 * kKiB;
// Short messages may outnumber kMessagesInFlight, up to both of these.
constexpr size_t kRoomBytes = 256 * kKiB;
constexpr size_t kMostMessages = 64;

iovec piece(const void* data, size_t bytes) { return {const_cast<void*>(data), bytes}; }

}  // namespace

bool Outbox::has_room() const {
  return !has_ended_ && (queue_.size() < kMessagesInFlight ||
                         (queue_.size() < kMostMessages && end_ - written_ < kRoomBytes));
}

void Outbox::push(Stream& stream, const Message& message, const std::byte* data, Keeping keeping) {
  const size_t total = kHeaderBytes + message.bytes;
  end_ += total;
  if (has_ended_) return;
  Pending pending{{message.stamp, message.bytes}, 0, true, data};
  if (is_empty() && message.bytes <= kLongestJoined) {
    std::array<std::byte, kHeaderBytes + kLongestJoined> joined;
    std::memcpy(joined.data(), &pending.header, kHeaderBytes);
    if (message.bytes != 0) std::memcpy(&joined[kHeaderBytes], data, message.bytes);
    pending.done = write(stream, std::array{piece(joined.data(), total)});
  } else if (is_empty()) {
    write(stream, pending);
  }
  if (pending.done == total || has_ended_) return;
  if (keeping == Keeping::kCopied) {
    pending.is_lent = false;
    pending.copy.assign(data + (std::max(pending.done, kHeaderBytes) - kHeaderBytes),
                        data + message.bytes);
  }
  queue_.push_back(std::move(pending));
}

void Outbox::flush(Stream& stream, Keeping up_to) {
  while (up_to == Keeping::kLent ? !is_empty() : starts_with_copy()) {
    if (!write(stream, queue_.front())) break;
    queue_.erase(queue_.begin());
  }
  if (has_ended_) close();
}

void Outbox::close() {
  has_ended_ = true;
  queue_.clear();
}

bool Outbox::write(Stream& stream, Pending& pending) {
  const size_t header_done = std::min(pending.done, kHeaderBytes);
  const size_t left = pending.header.bytes - (pending.done - header_done);
  const std::byte* const end =
      pending.is_lent ? pending.lent + pending.header.bytes : std::to_address(pending.copy.end());
  const std::array pieces = {piece(reinterpret_cast<std::byte*>(&pending.header) + header_done,
                                   kHeaderBytes - header_done),
                             piece(end - left, left)};
  pending.done += write(stream, std::span(pieces).subspan(header_done == kHeaderBytes ? 1 : 0));
  return pending.done == kHeaderBytes + pending.header.bytes;
}

size_t Outbox::write(Stream& stream, std::span<const iovec> pieces) {
  const os::Transferred result = stream.write(pieces);
  has_ended_ = result.has_ended;
  written_ += result.bytes;
  return result.bytes;
}

}  // namespace rf::transport
