#include "transport/shm/layout.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace rf::transport::shm {
namespace {

constexpr size_t kSmallestBlock = 16 * kKiB;
// The promise is 16 MiB for each rank. The rest is for the records of calls and failures.
constexpr size_t kBudgetPerRank = 16 * kMiB - 128 * kKiB;
constexpr size_t kFewestLoans = 8;
// Twice a large second-level cache. A longer one only crowds the shared cache.
constexpr size_t kLongestCarousel = 2 * kMiB;

}  // namespace

void throw_damaged(int peer) {
  throw Error(RF_ERROR_INTERNAL,
              fmt::format("the shared memory is damaged in a message from rank {}", peer), {peer});
}

Layout::Layout(int ranks)
    : ranks_(static_cast<size_t>(ranks)),
      ring_bytes_(ranks_ * (ranks_ - 1) * kChannels * sizeof(Ring)) {
  while (block_bytes_ > kSmallestBlock && total_bytes() > ranks_ * kBudgetPerRank) {
    block_bytes_ /= 2;
  }
  const size_t left = kBudgetPerRank - std::min(kBudgetPerRank, divide_up(total_bytes(), ranks_));
  carousel_bytes_ = round_down(std::min(left, kLongestCarousel), block_bytes_);
}

size_t Layout::ring_offset(int sender, int receiver, Channel channel) const {
  const auto other = static_cast<size_t>(receiver > sender ? receiver - 1 : receiver);
  const size_t pair = static_cast<size_t>(sender) * (ranks_ - 1) + other;
  return (pair * kChannels + static_cast<size_t>(channel)) * sizeof(Ring);
}

size_t Layout::blocks_per_rank() const {
  return (kGiftLimit + 1) * (ranks_ - 1) + loan_limit(Lane::kCollective) +
         loan_limit(Lane::kPointToPoint);
}

size_t Layout::loan_limit(Lane lane) const {
  if (lane == Lane::kPointToPoint) return kFewestLoans;
  return std::max(kFewestLoans, kMessagesInFlight * (ranks_ - 1));
}

}  // namespace rf::transport::shm
