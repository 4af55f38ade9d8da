#include "comm/ballot.hpp"

#include <algorithm>

#include "base/sizes.hpp"

namespace rf::comm {
namespace {

constexpr size_t kWordBits = 32;
constexpr auto kDecidedValue = static_cast<int32_t>(Ballot::Result::kDecided);

uint32_t bit(int rank) { return 1U << (static_cast<size_t>(rank) % kWordBits); }

}  // namespace

size_t Ballot::shared_bytes(int size) {
  const auto ranks = static_cast<size_t>(size);
  return (1 + (kFirstProposal + ranks) * divide_up(ranks, kWordBits)) * sizeof(uint32_t);
}

Ballot::Ballot(std::byte* memory, int size)
    : size_(size),
      result_(reinterpret_cast<std::atomic<int32_t>*>(memory)),
      sets_(reinterpret_cast<std::atomic<uint32_t>*>(result_ + 1)) {}

std::atomic<uint32_t>& Ballot::word(size_t set, int rank) const {
  return sets_[set * divide_up(size_, kWordBits) + static_cast<size_t>(rank) / kWordBits];
}

void Ballot::insert(size_t set, int rank) const { word(set, rank).fetch_or(bit(rank)); }

bool Ballot::contains(size_t set, int rank) const {
  return (word(set, rank).load() & bit(rank)) != 0;
}

void Ballot::settle(int32_t value) const {
  auto open = static_cast<int32_t>(Result::kOpen);
  result_->compare_exchange_strong(open, value);
}

void Ballot::propose(int proposer, std::span<const int> members) const {
  for (const int member : members) insert(kFirstProposal + proposer, member);
  settle(kDecidedValue + proposer);
}

Ballot::Result Ballot::result() const {
  return static_cast<Result>(std::min(result_->load(), kDecidedValue));
}

std::vector<int> Ballot::members() const {
  const int proposer = std::clamp(result_->load() - kDecidedValue, 0, size_ - 1);
  std::vector<int> members;
  for (int rank = 0; rank < size_; ++rank) {
    if (contains(kFirstProposal + proposer, rank)) members.push_back(rank);
  }
  return members;
}

}  // namespace rf::comm
