#include "engine/board.hpp"

namespace rf::engine {
namespace {

constexpr Duration kSearchInterval = std::chrono::milliseconds(40);

}  // namespace

size_t Board::shared_bytes(int size) {
  const size_t per_rank = sizeof(os::Doorbell) + sizeof(RankRecord) + sizeof(uint32_t);
  return sizeof(Header) + static_cast<size_t>(size) * per_rank;
}

Board::Board(std::byte* memory, int rank, int size)
    : rank_(rank),
      size_(size),
      slot_(rank),
      slots_(size),
      header_(reinterpret_cast<Header*>(memory)),
      doorbells_(reinterpret_cast<os::Doorbell*>(header_ + 1)),
      records_(reinterpret_cast<RankRecord*>(doorbells_ + size)),
      cpus_(reinterpret_cast<std::atomic<uint32_t>*>(records_ + size)) {}

Board::Board(Board host, int rank, std::shared_ptr<Outlook> outlook) : Board(std::move(host)) {
  rank_ = rank;
  size_ = outlook->size();
  outlook_ = std::move(outlook);
}

void Board::raise_trouble() const {
  raise_trouble_here();
  if (outlook_) outlook_->announce();
}

void Board::raise_trouble_here() const {
  header_->trouble.store(true);
  ring_all();
}

void Board::ring_all() const {
  for (os::Doorbell& doorbell : doorbells()) doorbell.ring();
}

void Board::find_the_dead() const {
  for (int slot = 0; slot < slots_; ++slot) {
    RankRecord& other = records_[slot];
    Presence joined = Presence::kJoined;
    if (slot == slot_ || other.presence.load() != joined || other.lifeline.is_held()) continue;
    // A rank that leaves in good order says so before it lets go.
    if (other.presence.compare_exchange_strong(joined, Presence::kDead)) raise_trouble_here();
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
  for (int slot = 0; slot < slots_; ++slot) CPU_OR(&all, &all, &records_[slot].allowed_cpus);
  return CPU_COUNT(&all);
}

}  // namespace rf::engine
