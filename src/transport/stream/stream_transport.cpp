#include "transport/stream/stream_transport.hpp"

#include <algorithm>
#include <bit>

namespace rf::transport {
namespace {

using Keeping = Outbox::Keeping;

class StreamTransport final : public RemoteTransport {
 public:
  StreamTransport(const Links& links, size_t max_message_bytes)
      : links_(links),
        max_message_bytes_(max_message_bytes),
        loans_(links.ranks() * kLanes.size()) {
    lenders_.reserve(loans_.size());
  }

  [[nodiscard]] size_t max_message_bytes() const override { return max_message_bytes_; }
  [[nodiscard]] bool is_remote(std::span<const int> /*peers*/) const override { return true; }

  int try_send(const Message& message, std::span<const int> peers, const std::byte* data) override {
    if (const int full = find_full(message, peers); full != kNoPeer) return full;
    if (message.lane == Lane::kPointToPoint && !lenders_.empty()) {
      // Behind a loan, a finished send would be lost if the lender's request were abandoned.
      help_borrowers();
      if (loans_[index_of(peers.front(), message.lane)].link != nullptr) return peers.front();
    }
    send(message, peers, data);
    return kNoPeer;
  }

  int find_full(const Message& message, std::span<const int> peers) override {
    int full = kNoPeer;
    // All are asked, so that they connect side by side.
    for (const int peer : peers) {
      if (!links_.at(peer, message.lane).has_room() && full == kNoPeer) full = peer;
    }
    return full;
  }

  void send(const Message& message, std::span<const int> peers, const std::byte* data) override {
    for (const int peer : peers)
      links_.at(peer, message.lane).send(message, data, Keeping::kCopied);
  }

  Reservation try_reserve(const Message& message, std::span<const int> peers, bool /*one_copy*/,
                          std::byte** buffers) override {
    if (const int full = find_full(message, peers); full != kNoPeer) return {full, 0};
    const size_t lines = 1 + message.bytes / kLineBytes;
    if (staging_.size() < lines) staging_.resize(lines);
    buffers[0] = staged();
    return {kNoPeer, 1};
  }

  void commit(const Message& message, std::span<const int> peers) override {
    send(message, peers, staged());
  }

  bool can_lend(const Message& message, std::span<const int> peers, const Loan& /*loan*/) override {
    return message.bytes >= kShortestLoan && find_full(message, peers) == kNoPeer;
  }

  void lend(const Message& message, std::span<const int> peers, const Loan& loan) override {
    for (const int peer : peers) {
      Link& link = links_.at(peer, message.lane);
      Loans& loans = loans_[index_of(peer, message.lane)];
      loans.end = link.send(message, loan.run.data(), Keeping::kLent);
      if (link.has_written(loans.end)) {
        loans.written = loans.end;
      } else if (loans.link == nullptr) {
        loans.link = &link;
        lenders_.push_back(&loans);
      }
    }
  }

  void help_borrowers() override {
    std::erase_if(lenders_, [](Loans* loans) {
      loans->written = loans->link->flush();
      if (loans->written >= loans->end) loans->link = nullptr;
      return loans->link == nullptr;
    });
  }

  [[nodiscard]] uint64_t mark_loans(Lane lane, int peer) const override {
    return loans_[index_of(peer, lane)].end;
  }

  uint64_t count_unpaid(Lane lane, int peer, uint64_t mark) override {
    // In lines, to keep a transfer's measure of progress in proportion.
    return divide_up(mark - std::min(mark, loans_[index_of(peer, lane)].written), kLineBytes);
  }

  Arrival try_peek(const Message& message, int peer, std::span<std::byte> sink) override {
    return links_.at(peer, message.lane).peek(message, sink);
  }

  [[nodiscard]] bool is_lent(const Message& /*message*/, int /*peer*/) const override {
    return false;
  }

  void release(const Message& message, std::span<const int> peers) override {
    for (const int peer : peers) links_.at(peer, message.lane).release();
  }

  bool is_delivered_to(int peer) override {
    return links_.at(peer, Lane::kPointToPoint).is_all_received();
  }

  bool is_drained_from(int peer) override {
    return !links_.at(peer, Lane::kPointToPoint).has_unread();
  }

  void prepare_to_sleep() override {
    const auto lock = links_.owner().reactor().lock();
    for (int peer = 0; peer < links_.ranks(); ++peer) {
      for (const Lane lane : kLanes) {
        if (Link& link = links_.at(peer, lane); link.is_stuck()) link.arm();
      }
    }
  }

 private:
  // Positions in a link's stream.
  struct Loans {
    uint64_t end = 0;
    uint64_t written = 0;
    Link* link = nullptr;  // Set while it is among the lenders.
  };

  [[nodiscard]] static size_t index_of(int peer, Lane lane) {
    return peer * kLanes.size() + static_cast<size_t>(lane);
  }
  [[nodiscard]] std::byte* staged() { return reinterpret_cast<std::byte*>(staging_.data()); }

  const Links& links_;
  size_t max_message_bytes_;
  std::vector<CacheLine> staging_;
  std::vector<Loans> loans_;
  std::vector<Loans*> lenders_;
};

}  // namespace

Links::Links(LinkOwner& owner, int ranks) : owner_(owner) {
  links_.reserve(ranks * kLanes.size());
  for (int peer = 0; peer < ranks; ++peer) {
    for (const Lane lane : kLanes) links_.push_back(std::make_unique<Link>(owner, peer, lane));
  }
}

size_t max_stream_message_bytes(int ranks) {
  constexpr size_t kBudget = 16 * kMiB;
  // Each lane has one message coming in, and may have several waiting to go out.
  const size_t messages = kLanes.size() * (kMessagesInFlight + 1) * ranks;
  return std::clamp(std::bit_floor(kBudget / messages), 16 * kKiB, 512 * kKiB);
}

std::unique_ptr<RemoteTransport> make_stream_transport(const Links& links,
                                                       size_t max_message_bytes) {
  return std::make_unique<StreamTransport>(links, max_message_bytes);
}

}  // namespace rf::transport
