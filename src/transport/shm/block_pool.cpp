#include "transport/shm/block_pool.hpp"

#include <algorithm>

namespace rf::transport::shm {
namespace {

// A recall costs a cache miss for each reader, and a block is slow to write until it has left its
// reader's cache. But reusing blocks keeps few of them in play, which matters more if many ranks
// must map and cache each. So a loan to several readers counts once for each of its pages.
constexpr size_t kLoansPerRecall = 8;

}  // namespace

BlockPool::BlockPool(const Layout& layout, int rank, int ranks)
    : carousel_(layout.carousel_bytes() / layout.block_bytes(), layout.block_bytes()),
      debts_(ranks) {
  const size_t peers = debts_.size() - 1;
  const size_t own = layout.blocks_per_rank();
  free_.reserve(own + kGiftLimit * peers);
  for (size_t index = own; index-- > 0;) {
    free_.push_back(static_cast<uint32_t>(static_cast<size_t>(rank) * own + index));
  }
  for (const Lane lane : {Lane::kCollective, Lane::kPointToPoint}) {
    loans(lane).limit = layout.loan_limit(lane);
    loans(lane).readers.reserve(std::min(loans(lane).limit + 1, kRingLines) * peers);
  }
}

bool BlockPool::can_lend(Lane lane, size_t blocks, std::span<const int> peers) {
  Loans& lent = loans(lane);
  if (lent.outstanding + blocks > lent.limit || lent.since_recall >= kLoansPerRecall) {
    recall(lent);
  }
  if (lent.outstanding + blocks <= lent.limit) return true;
  // Sends that others have yet to receive must not hold up one whose receive is posted.
  return lane == Lane::kPointToPoint &&
         std::ranges::find_first_of(lent.readers, peers, {}, &Reader::peer) == lent.readers.end();
}

uint32_t BlockPool::lend(Lane lane, size_t bytes, size_t readers, bool rides) {
  ++loans(lane).outstanding;
  loans(lane).since_recall += readers == 1 ? 1 : std::max<size_t>(1, bytes / kPageBytes);
  if (rides) {
    const std::optional<size_t> offset = carousel_.take(bytes);
    if (offset) return kCarouselBit | static_cast<uint32_t>(*offset);
  }
  return take();
}

void BlockPool::recall(Loans& loans) {
  std::vector<Reader>& readers = loans.readers;
  const auto free_before = std::ssize(free_);
  size_t kept = 0;
  for (size_t index = 0; index < readers.size();) {
    const uint32_t block = readers[index].block;
    const size_t kept_before = kept;
    for (; index < readers.size() && readers[index].block == block; ++index) {
      if (!readers[index].writer->is_consumed(readers[index].end)) readers[kept++] = readers[index];
    }
    if (kept == kept_before) {
      if ((block & kCarouselBit) != 0) {
        carousel_.give_back(block & ~kCarouselBit);
      } else {
        free_.push_back(block);
      }
      --loans.outstanding;
    }
  }
  readers.resize(kept);
  loans.since_recall = 0;
  // The oldest is taken first.
  std::reverse(free_.begin() + free_before, free_.end());
}

int BlockPool::find_debtor(Lane lane, std::span<const int> candidates) {
  const std::vector<Reader>& readers = loans(lane).readers;
  const auto found = std::ranges::find_first_of(readers, candidates, {}, &Reader::peer);
  return (found == readers.end() ? readers.front() : *found).peer;
}

}  // namespace rf::transport::shm
