// Ranks as threads of the test's own process.
#include <cstdlib>
#include <future>
#include <vector>

#include "api/support/ranks.hpp"

namespace rf::test {

const char* launcher_name() { return "Threads"; }

void launch(Board& board, const Body& body) {
  const auto deadline = std::chrono::steady_clock::now() + kTimeLimit;
  std::vector<std::future<void>> ranks;
  ranks.reserve(board.size);
  for (int rank = 0; rank < board.size; ++rank) {
    ranks.push_back(std::async(std::launch::async, [&board, &body, rank] {
      Rank(board, rank).run(body);
      board.seats.at(rank).mark_ended();
    }));
  }
  for (int rank = 0; rank < board.size; ++rank) {
    if (ranks[rank].wait_until(deadline) == std::future_status::timeout) {
      ADD_FAILURE() << "rank " << rank << " hangs";
      std::abort();  // A thread cannot be ended from outside.
    }
  }
}

}  // namespace rf::test
