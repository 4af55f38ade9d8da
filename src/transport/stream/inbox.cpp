#include "transport/stream/inbox.hpp"

#include <cstring>

#include "base/error.hpp"

namespace rf::transport {
namespace {

constexpr size_t kHeaderBytes = sizeof(MessageHeader);
// So that the data starts on a cache line.
constexpr size_t kHeaderStart = kLineBytes - kHeaderBytes;
constexpr size_t kReadAhead = 4 * kKiB;
// Copying less than this takes less time than a second read.
constexpr size_t kShortestSunk = 16 * kKiB;

}  // namespace

Arrival Inbox::peek(Source& source, const Message& message, std::span<std::byte> sink, int peer) {
  const Arrival nothing{nullptr, message.stamp};
  const bool may_sink = !sink.empty() && message.bytes >= kShortestSunk;
  if (!header_) {
    const size_t wanted = kHeaderBytes + (may_sink ? 0 : message.bytes);
    if (!fill(source, kHeaderBytes, wanted, kHeaderStart)) return nothing;
    std::memcpy(&header_.emplace(), at(begin_), kHeaderBytes);
    begin_ += kHeaderBytes;
  }
  if (header_->stamp != message.stamp) return {nullptr, header_->stamp};
  if (header_->bytes != message.bytes) {
    throw Error(RF_ERROR_INTERNAL, fmt::format("rank {} sent a malformed message", peer), {peer});
  }
  if (may_sink && (sunk_bytes_ || end_ - begin_ < message.bytes)) {
    return fill_sink(source, sink.data()) ? Arrival{sink.data(), message.stamp} : nothing;
  }
  if (!fill(source, message.bytes, message.bytes, kLineBytes)) return nothing;
  return {at(begin_), message.stamp};
}

void Inbox::release() {
  if (!sunk_bytes_) begin_ += header_->bytes;
  header_.reset();
  sunk_bytes_.reset();
}

bool Inbox::has_any(Source& source) { return header_ || fill(source, 1, 1, kHeaderStart); }

bool Inbox::fill(Source& source, size_t needed, size_t wanted, size_t start) {
  const size_t present = end_ - begin_;
  if (present >= needed) return true;
  wanted = std::max(wanted, kReadAhead);
  if (present == 0 || begin_ + wanted > lines_.size() * kLineBytes) {
    const size_t lines = divide_up(start + wanted, kLineBytes);
    if (lines_.size() < lines) lines_.resize(lines);
    if (present != 0) std::memmove(at(start), at(begin_), present);
    begin_ = start;
    end_ = start + present;
  }
  end_ += source.read({at(end_), wanted - present});
  return end_ - begin_ >= needed;
}

bool Inbox::fill_sink(Source& source, std::byte* sink) {
  if (!sunk_bytes_) {
    sunk_bytes_ = end_ - begin_;
    std::memcpy(sink, at(begin_), *sunk_bytes_);
    begin_ = end_;
  }
  size_t& done = *sunk_bytes_;
  if (done < header_->bytes) done += source.read({sink + done, header_->bytes - done});
  return done == header_->bytes;
}

}  // namespace rf::transport
