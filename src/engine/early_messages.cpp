#include "engine/early_messages.hpp"

#include <algorithm>

namespace rf::engine {
namespace {

// Beyond this, senders wait for their receives. What they have already sent still comes on top.
constexpr ptrdiff_t kMostBytes = 8 * kMiB;
// So that empty messages count too.
constexpr ptrdiff_t kOverheadBytes = 128;

}  // namespace

EarlyMessages::Message& EarlyMessages::add(int sender, const Envelope& envelope) {
  Message& message = by_sender_[sender].emplace_back(Message{envelope, {}});
  account(kOverheadBytes);
  publish(sender);
  return message;
}

std::byte* EarlyMessages::extend(Message& message, ptrdiff_t bytes) {
  const size_t before = message.data.size();
  message.data.resize(before + bytes);
  account(bytes);
  return message.data.data() + std::min(before, message.data.size());
}

void EarlyMessages::remove(int sender, const Message& message) {
  account(-kOverheadBytes - std::ssize(message.data));
  std::list<Message>& messages = by_sender_[sender];
  messages.erase(std::ranges::find(messages, &message, [](const Message& one) { return &one; }));
  publish(sender);
}

const EarlyMessages::Message* EarlyMessages::find_by_tag(int sender, int tag) const {
  const std::list<Message>& messages = by_sender_[sender];
  const auto found =
      std::ranges::find(messages, tag, [](const Message& one) { return one.envelope.tag; });
  return found == messages.end() ? nullptr : &*found;
}

EarlyMessages::Message* EarlyMessages::find_by_id(int sender, uint32_t id) {
  std::list<Message>& messages = by_sender_[sender];
  const auto found = std::find_if(messages.rbegin(), messages.rend(), [&](const Message& one) {
    return one.envelope.announcement.id == id;
  });
  return found == messages.rend() ? nullptr : &*found;
}

void EarlyMessages::account(ptrdiff_t bytes) {
  const bool was_full = bytes_ > kMostBytes;
  bytes_ += bytes;
  if ((bytes_ > kMostBytes) == was_full) return;
  board_.own().is_full.store(!was_full);
  if (board_.outlook() != nullptr) board_.outlook()->announce();
}

void EarlyMessages::publish(int sender) {
  board_.own().holds_early[sender].store(holds_any(sender), std::memory_order_release);
  // It may be waiting to finalize.
  if (holds_any(sender) || board_.is_remote(sender)) return;
  board_.doorbells()[board_.slot_of(sender)].ring();
}

}  // namespace rf::engine
