#include "engine/call_log.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rf::engine {
namespace {

constexpr size_t kMostGroupsShown = 8;

struct Group {
  Signature signature;
  std::vector<int> ranks;
};

bool agree_up_to(const RankRecord& first, const RankRecord& second, uint64_t call) {
  const size_t index = call % kCallHistory;
  return call == 0 || first.history[index].digest.load(std::memory_order_relaxed) ==
                          second.history[index].digest.load(std::memory_order_relaxed);
}

uint64_t first_known_call(const Board& board, int rank) {
  return board.is_remote(rank) ? board.outlook()->mirror(rank).first_known.load() : 0;
}

// UINT64_MAX if there is none.
uint64_t find_first_difference(const Board& board) {
  const RankRecord& own = board.own();
  const uint64_t latest = own.entered.load();
  uint64_t first = UINT64_MAX;
  for (int peer = 0; peer < board.size(); ++peer) {
    const RankRecord& other = board.record(peer);
    uint64_t call = std::min(latest, other.entered.load());
    const uint64_t first_known = first_known_call(board, peer);
    for (; latest - call < kCallHistory && call >= first_known && !agree_up_to(own, other, call);
         --call) {
      first = std::min(first, call);
    }
  }
  return first;
}

std::vector<Group> group_by_signature(const Board& board, uint64_t call) {
  std::vector<Group> groups;
  for (int rank = 0; rank < board.size(); ++rank) {
    if (board.record(rank).entered.load() < call || call < first_known_call(board, rank)) continue;
    const Signature signature = recorded_signature(board.record(rank), call);
    auto group = std::ranges::find(groups, signature, &Group::signature);
    if (group == groups.end()) group = groups.insert(group, {signature, {}});
    group->ranks.push_back(rank);
  }
  return groups;
}

// Blames those who differ from the majority, or all if there is none.
Error explain_mismatch(const Board& board, uint64_t call) {
  std::vector<std::string> parts;
  std::vector<int> blamed;
  const std::vector<Group> groups = group_by_signature(board, call);
  for (const Group& group : groups) {
    if (parts.size() < kMostGroupsShown) {
      parts.push_back(
          fmt::format("{} called {}", describe_ranks(group.ranks), describe(group.signature)));
    } else if (parts.size() == kMostGroupsShown) {
      parts.emplace_back("and others differ too");
    }
    if (std::cmp_less_equal(2 * group.ranks.size(), board.size())) {
      blamed.insert(blamed.end(), group.ranks.begin(), group.ranks.end());
    }
  }
  // Only the end of a long history travels between the hosts of a large job.
  if (groups.size() == 1) parts.emplace_back("but they differ in an earlier call");
  std::ranges::sort(blamed);
  return {RF_ERROR_MISMATCH, fmt::format("call {}: {}", call, fmt::join(parts, ", ")),
          std::move(blamed), call};
}

}  // namespace

Signature recorded_signature(const RankRecord& record, uint64_t call) {
  const CallRecord& entry = record.history[call % kCallHistory];
  return {entry.count.load(std::memory_order_relaxed), entry.kind.load(std::memory_order_relaxed),
          entry.checksum.load(std::memory_order_relaxed)};
}

uint64_t last_common_call(const RankRecord& record) {
  const uint64_t completed = record.completed.load();
  const uint64_t entered = record.entered.load();
  for (uint64_t call = completed; call != 0 && entered - call < kCallHistory; --call) {
    if (synchronises(recorded_signature(record, call).collective())) return call;
  }
  return 0;
}

std::optional<Error> find_mismatch(const Board& board) {
  uint64_t first = find_first_difference(board);
  if (first == UINT64_MAX) return std::nullopt;
  if (board.outlook() != nullptr) {
    board.outlook()->call_roll();
    first = find_first_difference(board);
    // A mirror was read just while it was overwritten.
    if (first == UINT64_MAX) return std::nullopt;
  }
  return explain_mismatch(board, first);
}

}  // namespace rf::engine
