#include "engine/health.hpp"

#include "engine/diagnosis.hpp"

namespace rf::engine {

const Error* Health::failure() const {
  const std::scoped_lock lock(mutex_);
  if (!failure_ && board_.own().aborts.load() != 0) failure_ = abort_error(board_.rank());
  return failure_ ? &*failure_ : nullptr;
}

const Error& Health::record(const std::exception& cause) {
  const int rank = board_.rank();
  const std::scoped_lock lock(mutex_);
  if (!failure_) {
    const auto* error = dynamic_cast<const Error*>(&cause);
    failure_ =
        error != nullptr
            ? *error
            : Error(RF_ERROR_SYSTEM, fmt::format("rank {} failed: {}", rank, cause.what()), {rank});
  }
  if (!failed_.exchange(true)) {
    board_.own().failure.publish(*failure_);
    board_.raise_trouble();
    log_line(settings_, LogLevel::kError, rank, failure_->what());
  }
  return *failure_;
}

}  // namespace rf::engine
