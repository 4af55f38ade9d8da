// The first failure of one rank's communicator. Safe from any thread.
#pragma once

#include <mutex>

#include "engine/board.hpp"

namespace rf::engine {

class Health {
 public:
  // original_ranks says who each rank was before any split or shrink. It may be empty.
  Health(const Board& board, Settings settings, std::vector<int> original_ranks)
      : board_(board), settings_(std::move(settings)), original_ranks_(std::move(original_ranks)) {}

  // Whether a failure has been recorded. An abort is not, until a call has met it.
  [[nodiscard]] bool has_failed() const { return failed_.load(std::memory_order_acquire); }

  // Null while the communicator works.
  [[nodiscard]] const Error* failure() const;

  // Tells the other ranks. Gives the first failure, which may be an earlier one.
  const Error& record(const std::exception& cause);

 private:
  [[nodiscard]] Error name_original_ranks(const Error& error) const;

  const Board& board_;
  Settings settings_;
  std::vector<int> original_ranks_;
  std::atomic<bool> failed_ = false;
  mutable std::mutex mutex_;
  mutable std::optional<Error> failure_;
};

}  // namespace rf::engine
