#include "engine/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/call_log.hpp"

namespace rf::engine {
namespace {

// The first collective that a rank has entered and not completed, or else its last.
uint64_t oldest_call(const RankRecord& record) {
  const uint64_t completed = record.completed.load();
  return std::min(record.entered.load(), completed + 1);
}

// The collective that this rank is inside, or 0.
uint64_t current_call(const Board& board) {
  const uint64_t call = oldest_call(board.own());
  return board.own().completed.load() < call ? call : 0;
}

std::string call_prefix(uint64_t call) { return call == 0 ? "" : fmt::format("call {}: ", call); }

std::string describe_last_heard(const Board& board, const RankRecord& mirror) {
  const uint64_t common = last_common_call(board.own());
  const uint64_t call = std::max(common, mirror.entered.load());
  if (call == 0) return "not heard of in any collective";
  return fmt::format("last heard of in call {}, {}", call,
                     describe(recorded_signature(call == common ? board.own() : mirror, call)));
}

std::string describe_last_call(const Board& board, int rank) {
  const RankRecord& record = board.record(rank);
  if (board.is_remote(rank) && !board.outlook()->mirror(rank).is_current.load()) {
    return describe_last_heard(board, record);
  }
  const uint64_t call = oldest_call(record);
  if (call == 0) return "no collective yet";
  return fmt::format("{} call {}, {}", record.completed.load() < call ? "inside" : "last made",
                     call, describe(recorded_signature(record, call)));
}

// Such as "ranks 1, 3 <fate> (last made call 4, barrier()); rank 2 <fate> (no collective yet)".
template <typename Fate>
std::string describe_each(const Board& board, const std::vector<int>& ranks, Fate fate) {
  std::map<std::string, std::vector<int>> by_state;
  for (const int rank : ranks) {
    by_state[fmt::format("{}({})", fate(board.record(rank)), describe_last_call(board, rank))]
        .push_back(rank);
  }
  std::vector<std::string> parts;
  parts.reserve(by_state.size());
  for (const auto& [state, group] : by_state) {
    parts.push_back(fmt::format("{} {}", describe_ranks(group), state));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

Error loss_error(const Board& board, const std::vector<int>& lost) {
  const uint64_t call = current_call(board);
  const std::string text = describe_each(board, lost, [](const RankRecord& record) {
    const Presence presence = record.presence.load();
    if (presence == Presence::kCutOff) return "got cut off ";
    return presence == Presence::kDead ? "exited or got killed " : "left the communicator ";
  });
  return {RF_ERROR_PEER_LOST, call_prefix(call) + text, lost, call};
}

// Ranks often abort or leave because of some other failure, so those reasons come last.
class Causes {
 public:
  void add(const Board& board, int peer, Presence presence) {
    const RankRecord& record = board.record(peer);
    std::optional<Error> failure = record.failure.read();
    if (!failure && record.aborts.load() != 0) failure = abort_error(peer);
    if (failure) {
      std::optional<Error>& slot = failure->status() == RF_ERROR_ABORTED ? abort_ : failure_;
      if (!slot) slot = std::move(failure);
    } else {
      (presence == Presence::kDeparted ? departed_ : dead_).push_back(peer);
    }
  }

  [[nodiscard]] bool has_failure() const { return failure_ || abort_; }

  [[nodiscard]] std::optional<Error> first(const Board& board) const {
    if (failure_) return failure_;
    if (!dead_.empty()) return loss_error(board, dead_);
    if (abort_) return abort_;
    if (!departed_.empty()) return loss_error(board, departed_);
    return std::nullopt;
  }

 private:
  std::optional<Error> failure_;
  std::optional<Error> abort_;
  std::vector<int> dead_;
  std::vector<int> departed_;
};

// Up to which call a rank has, or may have, done its part.
uint64_t calls_served(const Board& board, int rank) {
  const uint64_t completed = board.record(rank).completed.load();
  if (!board.is_remote(rank)) return completed;
  return std::max(completed, board.outlook()->mirror(rank).excused_through.load());
}

// Those who have not entered this rank's call; failing that, those who are stuck inside it.
std::vector<int> find_late_ranks(const Board& board, const Stall& stall) {
  const int awaited_peer = stall.peer;
  const uint64_t call = oldest_call(board.own());
  const Duration silence = std::min<Duration>(stall.timeout / 2, std::chrono::seconds(1));
  // That is from before any roll call.
  const Duration now(board.own().heartbeat.load());
  std::vector<int> absent;
  std::vector<int> silent;
  for (int peer = 0; peer < board.size(); ++peer) {
    const RankRecord& record = board.record(peer);
    if (peer == board.rank() || record.completed.load() >= call) continue;
    if (record.entered.load() < call) absent.push_back(peer);
    if (now - Duration(record.heartbeat.load()) > silence) silent.push_back(peer);
  }
  if (stall.activity != nullptr && std::ranges::count(absent, awaited_peer) == 0) {
    return {awaited_peer};
  }
  if (!absent.empty()) return absent;
  return silent.empty() ? std::vector{awaited_peer} : silent;
}

Error timeout_error(const Board& board, const Stall& stall) {
  const uint64_t call = stall.activity == nullptr ? current_call(board) : 0;
  std::string activity =
      stall.activity == nullptr ? describe(recorded_signature(board.own(), call)) : stall.activity;
  if (stall.tag > 0) activity += fmt::format(" with tag {}", stall.tag);
  const std::vector<int> late = find_late_ranks(board, stall);
  return {RF_ERROR_TIMEOUT,
          fmt::format("{}{} on rank {} timed out after {:g} s waiting for {}", call_prefix(call),
                      activity, board.rank(), to_seconds(stall.timeout),
                      describe_each(board, late, [](const RankRecord&) { return ""; })),
          late, call};
}

}  // namespace

Error abort_error(int rank) {
  return {RF_ERROR_ABORTED, fmt::format("rank {} aborted the communicator", rank), {rank}};
}

std::optional<Trouble> find_trouble(const Board& board, int needed_peer, bool just_arrived) {
  if (board.own().aborts.load() != 0) return Trouble{abort_error(board.rank()), true};

  if (board.outlook() != nullptr) {
    if (std::optional<Error> fault = board.outlook()->fault().read()) {
      return Trouble{*std::move(fault), true};
    }
  }

  const uint64_t call = oldest_call(board.own());
  Causes blocking;
  Causes other;
  for (int peer = 0; peer < board.size() && board.has_trouble(); ++peer) {
    const RankRecord& record = board.record(peer);
    // Presence is read first: whatever a rank published before it went is then visible.
    const Presence presence = record.presence.load();
    const bool failed = record.failure.is_published() || record.aborts.load() != 0;
    if (peer == board.rank() || (presence == Presence::kJoined && !failed)) continue;
    if (calls_served(board, peer) < call || peer == needed_peer || presence == Presence::kCutOff) {
      blocking.add(board, peer, presence);
    } else if (failed || presence == Presence::kDead) {
      other.add(board, peer, presence);
    }
  }
  // Comparing last, for the same reason: a mismatch explains more than the exits that follow it.
  if (!just_arrived || !blocking.has_failure()) {
    if (std::optional<Error> error = find_mismatch(board)) return Trouble{*std::move(error), true};
  }
  if (std::optional<Error> error = blocking.first(board)) return Trouble{*std::move(error), true};
  if (std::optional<Error> error = other.first(board)) return Trouble{*std::move(error), false};
  return std::nullopt;
}

std::optional<Error> diagnose(const Board& board, const Stall& stall, Duration waited) {
  const Duration now = coarse_now();
  const bool late = waited >= stall.timeout;
  board.own().heartbeat.store(now.count(), std::memory_order_relaxed);
  const bool is_remote = stall.peer >= 0 && board.is_remote(stall.peer);
  if (late) {
    if (board.outlook() != nullptr) board.outlook()->call_roll();
    board.find_the_dead();
  } else {
    if (is_remote) board.outlook()->ask(stall.peer, waited);
    board.find_the_dead_if_due(now);
  }
  // Nothing more can come from another host's rank once its mirror shows it as gone.
  const bool is_in_vain = is_remote && board.record(stall.peer).is_gone();
  std::optional<Trouble> trouble =
      find_trouble(board, stall.pairwise || is_in_vain ? stall.peer : -1);
  if (trouble && (trouble->blocks_this_rank || late || waited > kGrace)) {
    return std::move(trouble->error);
  }
  if (late) return timeout_error(board, stall);
  return std::nullopt;
}

}  // namespace rf::engine
