#include "engine/health.hpp"

#include <fmt/format.h>

#include "base/log.hpp"
#include "engine/diagnosis.hpp"

namespace rf::engine {

const Error* Health::failure() const {
  const std::scoped_lock lock(mutex_);
  if (!failure_ && board_.own().aborts.load() != 0) {
    failure_ = name_original_ranks(abort_error(board_.rank()));
  }
  return failure_ ? &*failure_ : nullptr;
}

const Error& Health::record(const std::exception& cause) {
  const int rank = board_.rank();
  const std::scoped_lock lock(mutex_);
  if (!failure_) {
    const auto* error = dynamic_cast<const Error*>(&cause);
    failure_ = name_original_ranks(
        error != nullptr ? *error
                         : Error(RF_ERROR_SYSTEM,
                                 fmt::format("rank {} failed: {}", rank, cause.what()), {rank}));
  }
  if (!failed_.exchange(true)) {
    board_.own().failure.publish(*failure_);
    board_.raise_trouble();
    log_line(settings_, LogLevel::kError, rank, failure_->what());
  }
  return *failure_;
}

// Those are the ranks that the launcher and the user know.
Error Health::name_original_ranks(const Error& error) const {
  constexpr size_t kMostRanksNamed = 8;
  std::vector<std::string> parts;
  for (const int rank : error.ranks()) {
    if (rank >= std::ssize(original_ranks_) || original_ranks_[rank] == rank) continue;
    if (parts.size() == kMostRanksNamed) {
      parts.emplace_back("and so on");
      break;
    }
    parts.push_back(fmt::format("rank {} is rank {}", rank, original_ranks_[rank]));
  }
  const std::string note =
      fmt::format(" (in the original communicator, {})", fmt::join(parts, ", "));
  // An error that comes from a peer has the note already.
  if (parts.empty() || std::string_view(error.what()).ends_with(note)) return error;
  return {error.status(), error.what() + note, error.ranks(), error.call()};
}

}  // namespace rf::engine
