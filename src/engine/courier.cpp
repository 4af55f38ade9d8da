#include "engine/courier.hpp"

#include <cstring>

#include "engine/diagnosis.hpp"

namespace rf::engine {

using kernels::CopyPath;
using transport::kNoPeer;
using transport::Message;

int Courier::try_send(const Message& message, std::span<const int> peers, const std::byte* source,
                      bool stream) {
  if (message.bytes < kernels::kShortestBlockCopy || transport_->is_remote(peers)) {
    return transport_->try_send(message, peers, source);
  }
  std::byte* buffer = nullptr;
  const transport::Reservation reservation = transport_->try_reserve(message, peers, true, &buffer);
  if (reservation.awaited_peer != kNoPeer) return reservation.awaited_peer;
  const CopyPath ordinary = stream ? CopyPath::kFromMemory : CopyPath::kInCache;
  if (reservation.is_foreign && message.bytes >= StoreChooser::kShortestBytes) {
    const bool bypass = stores_.should_stream();
    const auto start = Clock::now();
    copy_(buffer, source, message.bytes, bypass ? CopyPath::kToMemory : ordinary);
    stores_.record(bypass, message.bytes, Clock::now() - start);
  } else {
    copy_(buffer, source, message.bytes, ordinary);
  }
  transport_->commit(message, peers);
  return kNoPeer;
}

transport::Arrival Courier::try_receive(const Message& message, int peer, std::span<std::byte> sink,
                                        bool stream, bool sink_lasts) {
  const transport::Arrival arrival =
      transport_->try_peek(message, peer, sink_lasts ? sink : std::span<std::byte>());
  if (arrival.data == nullptr) return arrival;
  copy(sink.data(), arrival.data, message.bytes, stream);
  check_lender(message, peer);
  transport_->release(message, {&peer, 1});
  return arrival;
}

// A call that has lent data ends early only after its rank has published a failure, or with the
// process.
void Courier::check_presence(int peer) const {
  // Keeps the reading of the data before the reading of the record, as a fence would.
  checks_.fetch_add(1);
  RankRecord& record = board_.record(peer);
  if (!record.failure.is_published() && !record.is_gone() && record.lifeline.is_held()) return;
  board_.find_the_dead();
  board_.raise_trouble();
  throw find_trouble(board_, peer).value().error;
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
