#include "transport/mixed_transport.hpp"

#include <algorithm>

namespace rf::transport {
namespace {

class MixedTransport final : public Transport {
 public:
  MixedTransport(std::unique_ptr<Transport> near, std::unique_ptr<RemoteTransport> far,
                 const Placement& placement, int rank)
      : near_(std::move(near)),
        far_(std::move(far)),
        neighbours_(placement.ranks_on(placement.host_of(rank))),
        slots_(placement.ranks(), kNoPeer) {
    for (int slot = 0; slot < std::ssize(neighbours_); ++slot) slots_[neighbours_[slot]] = slot;
    near_peers_.reserve(neighbours_.size());
    far_peers_.reserve(slots_.size());
  }

  [[nodiscard]] size_t max_message_bytes() const override { return far_->max_message_bytes(); }

  [[nodiscard]] bool is_remote(std::span<const int> peers) const override {
    return std::ranges::all_of(peers, [&](int peer) { return is_far(peer); });
  }

  int try_send(const Message& message, std::span<const int> peers, const std::byte* data) override {
    divide(peers);
    if (near_peers_.empty()) return far_->try_send(message, peers, data);
    if (const int full = far_->find_full(message, far_peers_); full != kNoPeer) return full;
    if (const int full = near_->try_send(message, near_peers_, data); full != kNoPeer) {
      return neighbours_[full];
    }
    far_->send(message, far_peers_, data);
    return kNoPeer;
  }

  Reservation try_reserve(const Message& message, std::span<const int> peers, bool one_copy,
                          std::byte** buffers) override {
    divide(peers);
    if (near_peers_.empty()) return far_->try_reserve(message, peers, one_copy, buffers);
    if (const int full = far_->find_full(message, far_peers_); full != kNoPeer) return {full, 0};
    Reservation reservation = near_->try_reserve(message, near_peers_, one_copy, buffers);
    if (reservation.awaited_peer != kNoPeer) return {neighbours_[reservation.awaited_peer], 0};
    reserved_ = buffers[0];
    return reservation;
  }

  void commit(const Message& message, std::span<const int> peers) override {
    divide(peers);
    if (near_peers_.empty()) return far_->commit(message, peers);
    // A neighbour may overwrite the buffer as soon as it has it.
    far_->send(message, far_peers_, reserved_);
    near_->commit(message, near_peers_);
  }

  bool can_lend(const Message& message, std::span<const int> peers, const Loan& loan) override {
    divide(peers);
    return (near_peers_.empty() || near_->can_lend(message, near_peers_, loan)) &&
           far_->can_lend(message, far_peers_, loan);
  }

  void lend(const Message& message, std::span<const int> peers, const Loan& loan) override {
    divide(peers);
    near_->lend(message, near_peers_, loan);
    far_->lend(message, far_peers_, loan);
  }

  void help_borrowers() override {
    near_->help_borrowers();
    far_->help_borrowers();
  }

  [[nodiscard]] uint64_t mark_loans(Lane lane, int peer) const override {
    return way_to(peer).mark_loans(lane, name_of(peer));
  }

  uint64_t count_unpaid(Lane lane, int peer, uint64_t mark) override {
    return way_to(peer).count_unpaid(lane, name_of(peer), mark);
  }

  Arrival try_peek(const Message& message, int peer, std::span<std::byte> sink) override {
    return way_to(peer).try_peek(message, name_of(peer), sink);
  }

  [[nodiscard]] bool is_lent(const Message& message, int peer) const override {
    return way_to(peer).is_lent(message, name_of(peer));
  }

  void release(const Message& message, std::span<const int> peers) override {
    divide(peers);
    near_->release(message, near_peers_);
    far_->release(message, far_peers_);
  }

  bool is_delivered_to(int peer) override { return way_to(peer).is_delivered_to(name_of(peer)); }
  bool is_drained_from(int peer) override { return way_to(peer).is_drained_from(name_of(peer)); }
  void prepare_to_sleep() override { far_->prepare_to_sleep(); }

 private:
  [[nodiscard]] bool is_far(int peer) const { return slots_[peer] == kNoPeer; }
  [[nodiscard]] Transport& way_to(int peer) const { return is_far(peer) ? *far_ : *near_; }
  [[nodiscard]] int name_of(int peer) const { return is_far(peer) ? peer : slots_[peer]; }

  void divide(std::span<const int> peers) {
    near_peers_.clear();
    far_peers_.clear();
    for (const int peer : peers) (is_far(peer) ? far_peers_ : near_peers_).push_back(name_of(peer));
  }

  std::unique_ptr<Transport> near_;
  std::unique_ptr<RemoteTransport> far_;
  std::vector<int> neighbours_;  // The ranks of this host.
  std::vector<int> slots_;       // Where each rank is among them.
  std::vector<int> near_peers_;
  std::vector<int> far_peers_;
  const std::byte* reserved_ = nullptr;
};

}  // namespace

std::unique_ptr<Transport> make_mixed_transport(std::unique_ptr<Transport> near,
                                                std::unique_ptr<RemoteTransport> far,
                                                const Placement& placement, int rank) {
  return std::make_unique<MixedTransport>(std::move(near), std::move(far), placement, rank);
}

}  // namespace rf::transport
