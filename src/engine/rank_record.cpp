#include "engine/rank_record.hpp"

#include <cstring>

namespace rf::engine {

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

}  // namespace rf::engine
