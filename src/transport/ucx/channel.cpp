#include "transport/ucx/channel.hpp"

#include <algorithm>
#include <cstring>

namespace rf::transport::ucx {
namespace {

// Less credit than this waits for a packet that goes anyway.
constexpr size_t kLeastCredit = Channel::kWindowBytes / 4;

}  // namespace

std::span<std::byte> Channel::Ring::run(uint64_t position, size_t bytes) {
  const size_t offset = position % kWindowBytes;
  return {&bytes_[offset], std::min(bytes, kWindowBytes - offset)};
}

void Channel::Ring::put(uint64_t position, std::span<const std::byte> data) {
  for (size_t done = 0; done < data.size();) {
    const std::span<std::byte> part = run(position + done, data.size() - done);
    std::memcpy(part.data(), &data[done], part.size());
    done += part.size();
  }
}

void Channel::Ring::get(uint64_t position, std::span<std::byte> room) {
  for (size_t done = 0; done < room.size();) {
    const std::span<std::byte> part = run(position + done, room.size() - done);
    std::memcpy(&room[done], part.data(), part.size());
    done += part.size();
  }
}

size_t Channel::write(std::span<const iovec> pieces) {
  const uint64_t start = written_;
  for (const iovec& piece : pieces) {
    const size_t bytes = std::min(piece.iov_len, peer_consumed_ + kWindowBytes - written_);
    outgoing_->put(written_, {static_cast<const std::byte*>(piece.iov_base), bytes});
    written_ += bytes;
  }
  return written_ - start;
}

// The first packet goes even if it is empty, so that UCX connects before there is data.
bool Channel::send(Route& route, const Token& peer_token) {
  while (sent_ < written_ || consumed_ - told_consumed_ >= kLeastCredit || !has_sent_any_) {
    if (!route.has_room()) return false;
    const std::span data = outgoing_->run(sent_, std::min(written_ - sent_, kLongestPacket));
    route.send({peer_token, sent_, consumed_}, data, outgoing_);
    sent_ += data.size();
    told_consumed_ = consumed_;
    has_sent_any_ = true;
  }
  return true;
}

std::vector<std::byte> Channel::take_tail() {
  std::vector<std::byte> tail(written_ - peer_consumed_);
  outgoing_->get(peer_consumed_, tail);
  sent_ = written_;
  return tail;
}

bool Channel::accept(uint64_t position, std::span<const std::byte> data) {
  const uint64_t limit = consumed_ + kWindowBytes;
  if (position > limit || data.size() > limit - position) return false;
  const uint64_t start = std::max(position, received_);
  const uint64_t end = position + data.size();
  if (end <= start) return true;
  incoming_->put(start, data.last(end - start));
  if (start > received_) {
    early_[start] = std::max(early_[start], end);
    return true;
  }
  received_ = end;
  for (; !early_.empty() && early_.begin()->first <= received_; early_.erase(early_.begin())) {
    received_ = std::max(received_, early_.begin()->second);
  }
  return true;
}

bool Channel::accept_credit(uint64_t consumed) {
  if (consumed > sent_) return false;
  peer_consumed_ = std::max(peer_consumed_, consumed);
  return true;
}

size_t Channel::read(std::span<std::byte> room) {
  const size_t bytes = std::min(room.size(), received_ - consumed_);
  incoming_->get(consumed_, room.first(bytes));
  consumed_ += bytes;
  return bytes;
}

}  // namespace rf::transport::ucx
