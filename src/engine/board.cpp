#include "engine/board.hpp"

#include <cstring>

namespace rf::engine {
namespace {

constexpr Duration kSearchInterval = std::chrono::milliseconds(40);

}  // namespace

void FailureRecord::publish(const Error& error) {
  if (is_published()) return;
  call_ = error.call();
  for (const int rank : error.ranks()) ranks_.set(rank);
  std::string_view(error.what()).copy(message_.data(), message_.size());
  status_.store(error.status());
}

std::optional<Error> FailureRecord::read() const {
  if (!is_published()) return std::nullopt;
  std::vector<int> ranks;
  for (int rank = 0; rank < kMaxRanks; ++rank) {
    if (ranks_[rank]) ranks.push_back(rank);
  }
  return Error(status_.load(), {message_.data(), strnlen(message_.data(), message_.size())},
               std::move(ranks), call_);
}

size_t Board::shared_bytes(int size) {
  const size_t per_rank = sizeof(os::Doorbell) + sizeof(RankRecord) + sizeof(uint32_t);
  return sizeof(Header) + static_cast<size_t>(size) * per_rank;
}

Board::Board(std::byte* memory, int rank, int size)
    : rank_(rank),
      size_(size),
      header_(reinterpret_cast<Header*>(memory)),
      doorbells_(reinterpret_cast<os::Doorbell*>(header_ + 1)),
      records_(reinterpret_cast<RankRecord*>(doorbells_ + size)),
      cpus_(reinterpret_cast<std::atomic<uint32_t>*>(records_ + size)) {}

void Board::raise_trouble() const {
  header_->trouble.store(true);
  ring_all();
}

void Board::ring_all() const {
  for (os::Doorbell& doorbell : doorbells()) doorbell.ring();
}

void Board::find_the_dead() const {
  for (int peer = 0; peer < size_; ++peer) {
    RankRecord& other = record(peer);
    Presence joined = Presence::kJoined;
    if (peer == rank_ || other.presence.load() != joined || other.lifeline.is_held()) continue;
    // A rank that leaves in good order says so before it lets go.
    if (other.presence.compare_exchange_strong(joined, Presence::kDead)) raise_trouble();
  }
}

void Board::find_the_dead_if_due(Duration coarse_time) const {
  // Ranks in different time namespaces may each see the other's time as the future.
  const Duration last(header_->last_search.load(std::memory_order_relaxed));
  if (std::chrono::abs(coarse_time - last) < kSearchInterval) return;
  header_->last_search.store(coarse_time.count(), std::memory_order_relaxed);
  find_the_dead();
}

int Board::count_cores() const {
  cpu_set_t all;
  CPU_ZERO(&all);
  for (int rank = 0; rank < size_; ++rank) CPU_OR(&all, &all, &record(rank).allowed_cpus);
  return CPU_COUNT(&all);
}

}  // namespace rf::engine
