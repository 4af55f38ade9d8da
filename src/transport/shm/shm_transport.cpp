#include "transport/shm/shm_transport.hpp"

#include <optional>

#include "base/machine.hpp"
#include "transport/shm/block_pool.hpp"
#include "transport/shm/direct.hpp"
#include "transport/shm/ll.hpp"
#include "transport/shm/ll128.hpp"

namespace rf::transport::shm {
namespace {

// The largest messages for which each protocol is chosen.
constexpr size_t kLlBytes = 4;
constexpr size_t kLl128Bytes = ll128::capacity(3);
static_assert(kLl128Bytes < kShortestLoan);

constexpr size_t kMaxMessageLines = kRingLines / kMessagesInFlight;
using Scratch = std::array<Line, kMaxMessageLines>;

// In a header's note: the receiver keeps the block.
constexpr uint32_t kGiftBit = 1U << 31;

class ShmTransport final : public Transport {
 public:
  ShmTransport(std::byte* memory, std::span<os::Doorbell> doorbells,
               const std::atomic<uint32_t>* cpus, int rank, Protocol protocol)
      : memory_(memory),
        doorbells_(doorbells),
        cpus_(cpus),
        rank_(rank),
        forced_(protocol == Protocol::kDirect ? Protocol::kAuto : protocol),
        layout_(ranks()),
        block_count_(layout_.block_count()),
        pool_(layout_, rank, ranks()),
        direct_(memory, layout_, doorbells, rank, protocol),
        peers_(doorbells.size()),
        scratch_(std::make_unique_for_overwrite<Scratch[]>(doorbells.size() + 1)),
        outbox_(scratch_[rank].front().bytes()) {
    for (int peer = 0; peer < ranks(); ++peer) {
      for (size_t index = 0; index < kChannels && peer != rank; ++index) {
        const auto channel = static_cast<Channel>(index);
        peers_[peer].writers[index].ring = ring_at(layout_.ring_offset(rank, peer, channel));
        peers_[peer].readers[index].ring = ring_at(layout_.ring_offset(peer, rank, channel));
      }
    }
  }

  [[nodiscard]] size_t max_message_bytes() const override {
    return shm::max_message_bytes(ranks(), forced_);
  }

  [[nodiscard]] bool is_remote(std::span<const int> /*peers*/) const override { return false; }

  int try_send(const Message& message, std::span<const int> peers, const std::byte* data) override {
    const Route route = choose_route(message);
    if (const int full = find_full(route, peers); full != kNoPeer) return full;
    if (route.protocol != Protocol::kSimple) {
      write_lines(route, message, peers, data);
      return kNoPeer;
    }
    std::byte* buffer = nullptr;
    const int debtor = reserve_blocks(message, peers, true, &buffer).awaited_peer;
    if (debtor != kNoPeer) return debtor;
    if (message.bytes != 0) std::memcpy(buffer, data, message.bytes);
    write_headers(route, message, peers);
    return kNoPeer;
  }

  Reservation try_reserve(const Message& message, std::span<const int> peers, bool one_copy,
                          std::byte** buffers) override {
    const Route route = choose_route(message);
    if (const int full = find_full(route, peers); full != kNoPeer) return {full, 0};
    if (route.protocol == Protocol::kSimple) {
      return reserve_blocks(message, peers, one_copy, buffers);
    }
    buffers[0] = outbox_;
    return {kNoPeer, 1};
  }

  void commit(const Message& message, std::span<const int> peers) override {
    const Route route = choose_route(message);
    if (route.protocol == Protocol::kSimple) {
      write_headers(route, message, peers);
    } else {
      write_lines(route, message, peers, outbox_);
    }
  }

  bool can_lend(const Message& message, std::span<const int> peers, const Loan& loan) override {
    return message.bytes >= kShortestLoan && direct_.should_lend(message, peers, loan) &&
           find_full(choose_route(message), peers) == kNoPeer;
  }

  void lend(const Message& message, std::span<const int> peers, const Loan& loan) override {
    for (const int peer : peers) {
      RingWriter& writer = peers_[peer].writers[header_channel(message.lane)];
      direct_.lend(message, peer, writer, loan);
      announce(peer, writer);
    }
  }

  void help_borrowers() override { direct_.answer_pleas(); }

  [[nodiscard]] uint64_t mark_loans(Lane lane, int peer) const override {
    return direct_.last_loan(lane, peer);
  }

  uint64_t count_unpaid(Lane lane, int peer, uint64_t mark) override {
    RingWriter& writer = peers_[peer].writers[header_channel(lane)];
    return writer.is_consumed(mark) ? 0 : mark - writer.known_consumed;
  }

  [[nodiscard]] bool is_lent(const Message& message, int peer) const override {
    const Route route = choose_route(message);
    return route.protocol == Protocol::kSimple &&
           ll128::read_header(peers_[peer].readers[route.channel], message.stamp).note == kLentNote;
  }

  Arrival try_peek(const Message& message, int peer, std::span<std::byte> sink) override {
    const Route route = choose_route(message);
    const RingReader& reader = peers_[peer].readers[route.channel];
    std::byte* scratch =
        scratch_[message.lane == Lane::kCollective ? peer : ranks()].front().bytes();
    if (route.protocol == Protocol::kLl) return ll::read(reader, message, scratch);
    if (route.protocol == Protocol::kLl128) return ll128::read(reader, message, scratch);

    const ll128::Header header = ll128::read_header(reader, message.stamp);
    if (!header.matches) return {nullptr, header.stamp};
    if (header.note == kLentNote) {
      return {direct_.borrow(message, peer, reader, sink), header.stamp};
    }
    if ((header.note & (kGiftBit | kCarouselBit)) == kCarouselBit) {
      const size_t offset = header.note & ~kCarouselBit;
      if (offset + message.bytes > layout_.carousel_bytes()) throw_damaged(peer);
      return {locate(header.note, peer), header.stamp};
    }
    const uint32_t block = header.note & ~kGiftBit;
    if (block >= block_count_) throw_damaged(peer);
    if ((header.note & kGiftBit) != 0) peeked_gift(message.lane, peer) = block;
    return {locate(block, peer), header.stamp};
  }

  void release(const Message& message, std::span<const int> peers) override {
    const Route route = choose_route(message);
    pool_.note_reading(message.bytes * peers.size());
    for (const int peer : peers) {
      keep_peeked_gift(message.lane, peer);
      peers_[peer].readers[route.channel].consume(route.lines);
      doorbells_[peer].ring();
    }
  }

  bool is_delivered_to(int peer) override {
    RingWriter& writer = peers_[peer].writers[kPointToPoint];
    return writer.is_consumed(writer.position);
  }

  bool is_drained_from(int peer) override { return peers_[peer].readers[kPointToPoint].is_empty(); }

  // Peers ring the doorbell themselves.
  void prepare_to_sleep() override {}

 private:
  static constexpr auto kPointToPoint = static_cast<size_t>(Channel::kPointToPoint);

  struct Peer {
    std::array<RingWriter, kChannels> writers;
    std::array<RingReader, kChannels> readers;
    std::array<std::optional<uint32_t>, 2> peeked_gifts;  // By lane.
    uint32_t reserved_note = 0;
  };

  // How a message travels. Both ends work it out from its size.
  struct Route {
    Protocol protocol;
    size_t channel;
    size_t lines;
  };

  [[nodiscard]] static size_t header_channel(Lane lane) {
    return lane == Lane::kCollective ? static_cast<size_t>(Channel::kCollective) : kPointToPoint;
  }

  [[nodiscard]] Route choose_route(const Message& message) const {
    const bool collective = message.lane == Lane::kCollective;
    Protocol protocol = forced_;
    if (protocol == Protocol::kAuto) {
      protocol = message.bytes <= kLl128Bytes ? Protocol::kLl128 : Protocol::kSimple;
      // Other messages keep to one ring, so that a receive of the wrong size still finds them.
      if (collective && message.size_is_agreed && message.bytes <= kLlBytes) {
        protocol = Protocol::kLl;
      }
    }
    if (protocol == Protocol::kLl) {
      return {protocol, collective ? static_cast<size_t>(Channel::kCollectiveLl) : kPointToPoint,
              ll::lines_for(message.bytes)};
    }
    return {protocol, header_channel(message.lane),
            protocol == Protocol::kSimple ? 1 : ll128::lines_for(message.bytes)};
  }

  int find_full(const Route& route, std::span<const int> peers) {
    for (const int peer : peers) {
      if (!peers_[peer].writers[route.channel].has_room(route.lines)) return peer;
    }
    return kNoPeer;
  }

  void write_lines(const Route& route, const Message& message, std::span<const int> peers,
                   const std::byte* data) {
    for (const int peer : peers) {
      RingWriter& writer = peers_[peer].writers[route.channel];
      if (route.protocol == Protocol::kLl) {
        ll::write(writer, message, data);
      } else {
        ll128::write(writer, message, data);
      }
      announce(peer, writer);
    }
  }

  // Keeping a peeked gift just before taking a block makes the reply overwrite it.
  Reservation reserve_blocks(const Message& message, std::span<const int> peers, bool one_copy,
                             std::byte** buffers) {
    const bool shared = one_copy && peers.size() > 1;
    const auto needs_loan = [&](int peer) {
      return (one_copy || !peeked_gift(message.lane, peer)) && !pool_.can_give(peer);
    };
    const size_t loans = shared ? 1 : std::ranges::count_if(peers, needs_loan);
    if (loans != 0 && !pool_.can_lend(message.lane, loans, peers)) {
      return {pool_.find_debtor(message.lane, peers), 0};
    }
    if (shared) {
      const uint32_t block = lend_staging(message, peers);
      for (const int peer : peers) peers_[peer].reserved_note = block;
      buffers[0] = locate(block, rank_);
      return {kNoPeer, 1, true};
    }
    for (const int peer : peers) {
      if (!one_copy) keep_peeked_gift(message.lane, peer);
      const uint32_t note =
          pool_.can_give(peer) ? pool_.give(peer) | kGiftBit : lend_staging(message, {&peer, 1});
      peers_[peer].reserved_note = note;
      *buffers++ = locate(note & ~kGiftBit, rank_);
    }
    return {kNoPeer, peers.size(), loans != 0};
  }

  uint32_t lend_staging(const Message& message, std::span<const int> readers) {
    const bool rides = message.bytes >= Carousel::kShortestMessage && leaves_core(readers);
    const uint32_t block = pool_.lend(message.lane, message.bytes, readers.size(), rides);
    if ((block & kCarouselBit) == 0) return block;
    // A reader maps many pages in one fault, but only those that exist by then.
    const size_t end = round_up((block & ~kCarouselBit) + message.bytes, layout_.block_bytes());
    for (; carousel_in_use_ < end; carousel_in_use_ += kPageBytes) {
      locate(kCarouselBit, rank_)[carousel_in_use_] = {};
    }
    return block;
  }

  void write_headers(const Route& route, const Message& message, std::span<const int> peers) {
    for (const int peer : peers) {
      RingWriter& writer = peers_[peer].writers[route.channel];
      const uint32_t note = peers_[peer].reserved_note;
      ll128::write_header(writer, message.stamp, note);
      if ((note & kGiftBit) == 0) pool_.add_reader(message.lane, note, peer, writer);
      announce(peer, writer);
    }
  }

  void announce(int peer, const RingWriter& writer) {
    // Claiming the next line now spares the next message a hop, unless the reader polls it first.
    prefetch_for_write(&writer.line(0));
    doorbells_[peer].ring();
  }

  std::optional<uint32_t>& peeked_gift(Lane lane, int peer) {
    return peers_[peer].peeked_gifts[static_cast<size_t>(lane)];
  }

  void keep_peeked_gift(Lane lane, int peer) {
    std::optional<uint32_t>& gift = peeked_gift(lane, peer);
    if (gift) pool_.keep(peer, *gift);
    gift.reset();
  }

  [[nodiscard]] int ranks() const { return static_cast<int>(doorbells_.size()); }
  [[nodiscard]] Ring* ring_at(size_t offset) const {
    return reinterpret_cast<Ring*>(memory_ + offset);
  }
  [[nodiscard]] std::byte* locate(uint32_t block, int sender) const {
    return memory_ + ((block & kCarouselBit) == 0
                          ? layout_.block_offset(block)
                          : layout_.carousel_offset(sender) + (block & ~kCarouselBit));
  }
  [[nodiscard]] bool leaves_core(std::span<const int> readers) const {
    const uint32_t own = cpus_[rank_].load(std::memory_order_relaxed);
    return std::ranges::any_of(
        readers, [&](int peer) { return cpus_[peer].load(std::memory_order_relaxed) != own; });
  }

  std::byte* memory_;
  std::span<os::Doorbell> doorbells_;
  const std::atomic<uint32_t>* cpus_;
  int rank_;
  Protocol forced_;
  Layout layout_;
  size_t block_count_;
  size_t carousel_in_use_ = 0;  // Bytes, from the start of this rank's.
  BlockPool pool_;
  Direct direct_;
  std::vector<Peer> peers_;
  // By peer, for unpacked lines. This rank's own is the outbox, for data that is yet to be packed,
  // and the last serves the point-to-point lane.
  std::unique_ptr<Scratch[]> scratch_;
  std::byte* outbox_;
};

}  // namespace

size_t shared_bytes(int ranks) { return Layout(ranks).total_bytes(); }

size_t max_message_bytes(int ranks, Protocol protocol) {
  if (protocol == Protocol::kLl) return round_down(ll::capacity(kMaxMessageLines), kLineBytes);
  if (protocol == Protocol::kLl128) {
    return round_down(ll128::capacity(kMaxMessageLines), kLineBytes);
  }
  return Layout(ranks).block_bytes();
}

std::unique_ptr<Transport> make_transport(std::byte* memory, std::span<os::Doorbell> doorbells,
                                          const std::atomic<uint32_t>* cpus, int rank,
                                          Protocol protocol) {
  return std::make_unique<ShmTransport>(memory, doorbells, cpus, rank, protocol);
}

}  // namespace rf::transport::shm
