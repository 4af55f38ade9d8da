#include "engine/courier.hpp"

#include <cstring>

namespace rf::engine {

using kernels::CopyPath;
using transport::kNoPeer;
using transport::Message;

int Courier::try_send(const Message& message, std::span<const int> peers, const std::byte* source,
                      Handling handling) {
  if (message.bytes < kernels::kShortestBlockCopy) {
    return transport_->try_send(message, peers, source);
  }
  std::byte* buffer = nullptr;
  const transport::Reservation reservation = transport_->try_reserve(message, peers, true, &buffer);
  if (reservation.awaited_peer != kNoPeer) return reservation.awaited_peer;
  const CopyPath ordinary = handling.stream ? CopyPath::kFromMemory : CopyPath::kInCache;
  if (reservation.is_foreign && message.bytes >= StoreChooser::kShortestBytes) {
    const bool stream = stores_.should_stream();
    const auto start = Clock::now();
    copy_(buffer, source, message.bytes, stream ? CopyPath::kToMemory : ordinary);
    stores_.record(stream, message.bytes, Clock::now() - start);
  } else {
    copy_(buffer, source, message.bytes, ordinary);
  }
  transport_->commit(message, peers);
  return kNoPeer;
}

transport::Arrival Courier::try_receive(const Message& message, int peer, std::byte* sink,
                                        Handling handling) {
  const transport::Arrival arrival = transport_->try_peek(message, peer);
  if (arrival.data == nullptr) return arrival;
  copy(sink, arrival.data, message.bytes, handling.stream);
  transport_->release(message, {&peer, 1});
  return arrival;
}

void Courier::copy(std::byte* sink, const std::byte* source, size_t bytes, bool stream) const {
  if (sink == source || bytes == 0) return;
  if (bytes < kernels::kShortestBlockCopy) {
    std::memcpy(sink, source, bytes);
  } else {
    copy_(sink, source, bytes, stream ? CopyPath::kToMemory : CopyPath::kInCache);
  }
}

}  // namespace rf::engine
