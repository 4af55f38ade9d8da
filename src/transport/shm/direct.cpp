#include "transport/shm/direct.hpp"

#include <cstring>

#include "base/error.hpp"
#include "transport/shm/ll128.hpp"

namespace rf::transport::shm {
namespace {

size_t knob(const char* n, size_t d) { return getenv(n) ? atol(getenv(n)) : d; }
size_t kShortestMapped = knob("X_MAP", 4 * kKiB);
size_t kShortestFetched = knob("X_FETCH", SIZE_MAX);
size_t kLendResult = knob("X_RESULT", 0);

// What the header of a lent message holds in place of data.
struct Reference {
  uint64_t address;
  uint64_t bytes;
  os::SharedPlace place;  // Its segment has 0 bytes if the memory is ordinary.

  [[nodiscard]] bool is_shared() const { return place.segment.bytes != 0; }
};
static_assert(sizeof(Reference) <= ll128::kFirstLineBytes);

Reference read_reference(Line& header) {
  Reference reference;
  std::memcpy(&reference, header.bytes() + ll128::kHeaderBytes, sizeof reference);
  return reference;
}

bool is_open(uint64_t plea) { return plea % 2 != 0; }

}  // namespace

Direct::Direct(std::byte* memory, const Layout& layout, std::span<os::Doorbell> doorbells, int rank,
               Protocol protocol)
    : memory_(memory),
      layout_(layout),
      doorbells_(doorbells),
      rank_(rank),
      protocol_(protocol),
      peers_(doorbells.size()) {
  desk(rank).card = os::own_process_card();
}

bool Direct::should_lend(const Message& message, std::span<const int> peers,
                         const Loan& loan) const {
  const bool forced = protocol_ == Protocol::kDirect;
  if (!forced && (protocol_ != Protocol::kAuto || message.bytes < kShortestMapped)) return false;
  if (!loan.is_copied && loan.is_result && !kLendResult) return false;
  if (os::locate_shared(loan.data, message.bytes)) {
    return std::ranges::all_of(peers, [&](int peer) { return peers_[peer].can_map; });
  }
  return loan.is_copied && (forced || message.bytes >= kShortestFetched) &&
         std::ranges::all_of(peers, [&](int peer) { return peers_[peer].can_fetch; });
}

void Direct::lend(const Message& message, int peer, RingWriter& writer, const std::byte* data) {
  const Reference reference{reinterpret_cast<uintptr_t>(data), message.bytes,
                            os::locate_shared(data, message.bytes).value_or(os::SharedPlace{})};
  std::memcpy(writer.line(0).bytes() + ll128::kHeaderBytes, &reference, sizeof reference);
  ll128::write_header(writer, message.stamp, kLentNote);
  LaneState& lane = peers_[peer].lanes[static_cast<size_t>(message.lane)];
  lane.writer = &writer;
  lane.last_loan = writer.position;
}

const std::byte* Direct::borrow(const Message& message, int peer, const RingReader& reader,
                                std::byte* sink) {
  const Reference reference = read_reference(reader.line(0));
  const auto& [segment, offset] = reference.place;
  if (reference.bytes != message.bytes || message.bytes > layout_.block_bytes())
    throw_damaged(peer);
  Peer& lender = peers_[peer];
  const bool has_pleaded = is_open(reader.ring->plea.load(std::memory_order_relaxed));
  if (reference.is_shared() && !has_pleaded) {
    if (offset > segment.bytes || message.bytes > segment.bytes - offset) throw_damaged(peer);
    if (const std::byte* start = lender.memory.map(desk(peer).card, segment)) return start + offset;
  }
  if (sink == nullptr) {
    std::vector<std::byte>& copy = lender.lanes[static_cast<size_t>(message.lane)].copy;
    if (copy.size() < message.bytes) copy.resize(message.bytes);
    sink = copy.data();
  }
  if (has_pleaded)
    return try_take_answer(peer, *reader.ring, {sink, message.bytes}) ? sink : nullptr;
  if (!reference.is_shared() &&
      lender.memory.read(desk(peer).card, reference.address, message.bytes, sink)) {
    return sink;
  }
  plead(peer, *reader.ring);
  return nullptr;
}

void Direct::plead(int peer, Ring& ring) {
  ++ring.plea;
  ++desk(peer).pleas;
  doorbells_[peer].ring();
}

bool Direct::try_take_answer(int peer, Ring& ring, std::span<std::byte> sink) {
  if (ring.answer.load() != ring.plea.load()) return false;
  std::memcpy(sink.data(), spare_block(peer), sink.size());
  ++ring.plea;
  doorbells_[peer].ring();
  return true;
}

void Direct::answer_pleas() {
  if (desk(rank_).pleas.load() == pleas_answered_) return;
  if (last_answered_ != nullptr && last_answered_->plea.load() == last_answered_->answer.load())
    return;
  for (int peer = 0; std::cmp_less(peer, peers_.size()); ++peer) {
    for (const LaneState& lane : peers_[peer].lanes) {
      if (lane.writer != nullptr && try_answer(peer, *lane.writer)) return;
    }
  }
}

// A plea is for the oldest message that its reader has not released.
bool Direct::try_answer(int peer, RingWriter& writer) {
  Ring& ring = *writer.ring;
  const uint64_t plea = ring.plea.load();
  if (!is_open(plea) || ring.answer.load() == plea) return false;
  const uint64_t position = ring.consumed.load();
  Line& header = ring.lines[position % kRingLines];
  if (header.word(0).load() != flagged(position, kLentNote)) throw_damaged(peer);
  const Reference reference = read_reference(header);
  if (reference.bytes > layout_.block_bytes()) throw_damaged(peer);

  (reference.is_shared() ? peers_[peer].can_map : peers_[peer].can_fetch) = false;
  std::memcpy(spare_block(rank_), reinterpret_cast<const void*>(reference.address),
              reference.bytes);
  ring.answer.store(plea);
  last_answered_ = &ring;
  ++pleas_answered_;
  doorbells_[peer].ring();
  return true;
}

}  // namespace rf::transport::shm
