#include "comm/host_shrink.hpp"

#include "comm/create.hpp"
#include "engine/diagnosis.hpp"

namespace rf::comm {

Established Shrinker::run(const ShrinkRequest& request) {
  attempts_.begin();
  engine::Patience patience(request.timeout, origin_.on_wait, parent_.board().rank());
  while (round_ < kBallots - 1) {
    const Ballot ballot = parent_.ballot(round_++);
    const bool takes_part = ballot.result() == Ballot::Result::kOpen;
    if (takes_part) vote(ballot, request, patience);
    if (ballot.result() == Ballot::Result::kDecided) {
      if (std::optional<Established> shrunk = create(ballot.members(), request.timeout)) {
        attempts_.succeed();
        return *std::move(shrunk);
      }
      patience.renew();
    } else if (takes_part && ballot.result() == Ballot::Result::kNoQuorum &&
               !request.allow_minority) {
      throw explain_no_quorum(ballot);
    }
  }
  withdraw(
      {RF_ERROR_NO_QUORUM,
       fmt::format("{} attempts to shrink this communicator have failed, and it allows no more",
                   round_)});
}

// Returns once the ballot has a result.
void Shrinker::vote(const Ballot& ballot, const ShrinkRequest& request,
                    engine::Patience& patience) {
  const engine::Board& board = parent_.board();
  const int rank = board.rank();
  if (!ballot.is_excluded(rank)) {
    for (const int excluded : request.exclude) ballot.exclude(excluded);
    ballot.arrive(rank);
  }
  os::Doorbell& doorbell = board.doorbell();
  for (doorbell.arm(); ballot.result() == Ballot::Result::kOpen; doorbell.arm()) {
    board.find_the_dead();
    const Census census = take_census(ballot);
    if (ballot.is_excluded(rank)) withdraw(excluded_error(rank));
    if (census.awaited.empty() || patience.has_run_out()) {
      if (request.allow_minority || std::cmp_greater(2 * census.members.size(), census.living)) {
        ballot.propose(rank, census.members);
      } else {
        ballot.close(Ballot::Result::kNoQuorum);
      }
      break;
    }
    try {
      if (attempts_.was_aborted()) throw engine::abort_error(rank);
      doorbell.sleep(patience.next_nap());
    } catch (const Error& error) {
      ballot.close(Ballot::Result::kAbandoned);
      board.ring_all();
      // If the others were quicker and count on this rank, they must learn not to.
      if (ballot.result() == Ballot::Result::kDecided) withdraw(error);
      throw;
    }
  }
  board.ring_all();
}

Shrinker::Census Shrinker::take_census(const Ballot& ballot) const {
  const engine::Board& board = parent_.board();
  // Arrivals are read first, so that the exclusions of every rank that arrived are seen.
  std::vector<bool> arrived(board.size());
  for (int rank = 0; rank < board.size(); ++rank) arrived[rank] = ballot.has_arrived(rank);
  Census census;
  for (int rank = 0; rank < board.size(); ++rank) {
    if (board.record(rank).is_gone()) continue;
    ++census.living;
    if (!ballot.is_excluded(rank))
      (arrived[rank] ? census.members : census.awaited).push_back(rank);
  }
  return census;
}

// Empty if a member dropped out, and the rest should vote again.
std::optional<Established> Shrinker::create(const std::vector<int>& members, Duration timeout) {
  const engine::Board& board = parent_.board();
  if (!std::ranges::binary_search(members, board.rank())) withdraw(excluded_error(board.rank()));

  const Ballot next = parent_.ballot(round_);
  // Communicators of one job share a key, but not their memory.
  const JoinRequest child =
      request_for_child(origin_, members, fmt::format("shrink {} {}", parent_.memory_id(), round_));

  JoinRequest attempt = child;
  attempt.settings.timeout = std::max(timeout, kShortestCreationTime);
  attempt.is_gone = [&](int member) {
    board.find_the_dead_if_due(coarse_now());
    const int rank = members[member];
    if (attempts_.was_aborted()) throw engine::abort_error(attempt.rank);
    return board.record(rank).is_gone() || next.has_arrived(rank) || next.is_excluded(rank);
  };
  try {
    return Established{child, join(attempt)};
  } catch (const Error& error) {
    if (error.status() == RF_ERROR_ABORTED && error.ranks() == std::vector{attempt.rank}) {
      withdraw(engine::abort_error(board.rank()));
    }
    if (error.status() == RF_ERROR_SYSTEM) withdraw(error);
  }
  for (int rank = 0; rank < board.size(); ++rank) {
    if (!std::ranges::binary_search(members, rank)) next.exclude(rank);
  }
  return std::nullopt;
}

Error Shrinker::explain_no_quorum(const Ballot& ballot) const {
  std::vector<int> present;
  std::vector<int> missing;
  for (int rank = 0; rank < parent_.board().size(); ++rank) {
    if (ballot.has_arrived(rank) && !ballot.is_excluded(rank)) {
      present.push_back(rank);
    } else if (!parent_.board().record(rank).is_gone()) {
      missing.push_back(rank);
    }
  }
  return no_quorum_error(present, missing);
}

// Leaves for good, so that no later ballot waits for this rank.
void Shrinker::withdraw(const Error& error) {
  for (int round = round_; round < kBallots; ++round) {
    parent_.ballot(round).exclude(parent_.board().rank());
  }
  parent_.board().ring_all();
  attempts_.fail_for_good(error);
}

}  // namespace rf::comm
