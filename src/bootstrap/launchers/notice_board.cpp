#include "bootstrap/launchers/notice_board.hpp"

#include <fmt/core.h>

#include <thread>

namespace rf::bootstrap {
namespace {

// A rank may be a script that runs one program after another, and notices outlive their programs.
// So each counts those that came before it.
int take_turn(const NoticeBoard& board, int rank, const BeforeWaiting& before_waiting) {
  for (int turn = 0;; ++turn) {
    const std::string name = fmt::format("turn{}.{}", turn, rank);
    if (board.find(name, before_waiting)) continue;
    board.post(name, "taken", before_waiting);
    return turn;
  }
}

// One server answers all ranks, so a long wait asks seldom.
std::string await_notice(const NoticeBoard& board, const std::string& name,
                         const BeforeWaiting& before_waiting) {
  constexpr Duration kLongestPause = std::chrono::milliseconds(500);
  Stopwatch waited;
  while (true) {
    if (std::optional<std::string> text = board.find(name, before_waiting)) return *text;
    const Duration next = waited.elapsed() + std::min(waited.elapsed() / 4, kLongestPause);
    do {
      std::this_thread::sleep_for(before_waiting());
    } while (waited.elapsed() < next);
  }
}

}  // namespace

Courier make_courier(NoticeBoard board, int rank) {
  return [board = std::move(board), rank, turn = std::optional<int>()](
             const std::string& text, const BeforeWaiting& before_waiting) mutable {
    if (!turn) turn = take_turn(board, rank, before_waiting);
    const std::string name = fmt::format("invitation{}", *turn);
    if (rank != 0) return await_notice(board, name, before_waiting);
    if (!board.find(name, before_waiting)) board.post(name, text, before_waiting);
    return text;
  };
}

}  // namespace rf::bootstrap
