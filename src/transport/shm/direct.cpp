#include "transport/shm/direct.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "os/huge_pages.hpp"
#include "transport/shm/ll128.hpp"

namespace rf::transport::shm {
namespace {

// The lender's wait for its readers costs more than copying a shorter message.
constexpr size_t kShortestMapped = 16 * kKiB;
// The system call is slow to start, so it takes several messages at once.
constexpr size_t kFetchBytes = 2 * kMiB;

// What the header of a lent message holds in place of data.
struct Reference {
  uint64_t address;
  uint32_t bytes;
  uint32_t fetchable_bytes;  // Those of the message, and some that follow it.
  os::SharedPlace place;     // Its segment has 0 bytes if the memory is ordinary.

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

bool Direct::should_lend(const Message& message, std::span<const int> peers, const Loan& loan) {
  const bool forced = protocol_ == Protocol::kDirect;
  if (!forced && (protocol_ != Protocol::kAuto || message.bytes < kShortestMapped)) return false;
  if (os::locate_shared(loan.run.data(), message.bytes)) {
    return std::ranges::all_of(peers, [&](int peer) { return peers_[peer].can_map; });
  }
  return loan.use != Use::kFold &&
         std::ranges::all_of(peers, [&](int peer) { return peers_[peer].can_fetch; }) &&
         (forced || is_worth_fetching(peers, loan));
}

// Staging wins if its first copy serves several readers, or falls to a sender that would be idle.
// It also wins on small pages, each of which the kernel takes about as long to pin as to copy.
bool Direct::is_worth_fetching(std::span<const int> peers, const Loan& loan) {
  if (loan.use != Use::kExchange || peers.size() != 1) return false;
  Peer& reader = peers_[peers.front()];
  const std::byte* const end = std::to_address(loan.run.end());
  if (end != reader.known_run_end) {
    if (loan.run.size() < kFetchBytes) return false;
    reader.known_run_end = end;
    reader.is_run_on_huge_pages = os::is_on_huge_page(&loan.run[loan.run.size() / 2]);
  }
  return reader.is_run_on_huge_pages;
}

void Direct::lend(const Message& message, int peer, RingWriter& writer, const Loan& loan) {
  const std::byte* const data = loan.run.data();
  const Reference reference{
      .address = reinterpret_cast<uintptr_t>(data),
      .bytes = static_cast<uint32_t>(message.bytes),
      .fetchable_bytes = static_cast<uint32_t>(std::min(loan.run.size(), kFetchBytes)),
      .place = os::locate_shared(data, message.bytes).value_or(os::SharedPlace{})};
  std::memcpy(writer.line(0).bytes() + ll128::kHeaderBytes, &reference, sizeof reference);
  ll128::write_header(writer, message.stamp, kLentNote);
  LaneState& lane = peers_[peer].lanes[static_cast<size_t>(message.lane)];
  lane.writer = &writer;
  lane.last_loan = writer.position;
}

const std::byte* Direct::borrow(const Message& message, int peer, const RingReader& reader,
                                std::span<std::byte> sink) {
  const Reference reference = read_reference(reader.line(0));
  const auto& [segment, offset] = reference.place;
  if (reference.bytes != message.bytes || reference.fetchable_bytes < message.bytes ||
      message.bytes > layout_.block_bytes()) {
    throw_damaged(peer);
  }
  Peer& lender = peers_[peer];
  const bool has_pleaded = is_open(reader.ring->plea.load(std::memory_order_relaxed));
  if (reference.is_shared() && !has_pleaded) {
    if (offset > segment.bytes || message.bytes > segment.bytes - offset) throw_damaged(peer);
    if (const std::byte* start = lender.memory.map(desk(peer).card, segment)) return start + offset;
  }
  if (sink.empty()) {
    std::vector<std::byte>& copy = lender.lanes[static_cast<size_t>(message.lane)].copy;
    if (copy.size() < message.bytes) copy.resize(message.bytes);
    sink = std::span(copy).first(message.bytes);
  }
  if (has_pleaded) {
    return try_take_answer(peer, *reader.ring, sink.first(message.bytes)) ? sink.data() : nullptr;
  }
  sink = sink.first(std::min<size_t>(sink.size(), reference.fetchable_bytes));
  if (!reference.is_shared() && try_fetch(message, peer, reference.address, sink))
    return sink.data();
  plead(peer, *reader.ring);
  return nullptr;
}

bool Direct::try_fetch(const Message& message, int peer, uint64_t address,
                       std::span<std::byte> sink) {
  Peer& lender = peers_[peer];
  const Surplus surplus = std::exchange(lender.surplus, {});
  if (surplus.stamp == message.stamp && surplus.address == address &&
      surplus.place.data() == sink.data() && surplus.place.size() >= message.bytes) {
    sink = surplus.place;
  } else if (!lender.memory.read(desk(peer).card, address, sink.size(), sink.data())) {
    return false;
  }
  lender.surplus = {message.stamp, address + message.bytes, sink.subspan(message.bytes)};
  return true;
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
  if (last_answered_ != nullptr && last_answered_->plea.load() == last_answered_->answer.load()) {
    return;
  }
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
