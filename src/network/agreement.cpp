#include "network/agreement.hpp"

#include <algorithm>

namespace rf::network {
namespace {

using std::chrono::milliseconds;

constexpr int kLeaderBits = 16;
// How long a leader that has its quorum still waits for the rest.
constexpr Duration kStragglerTime = milliseconds(300);
// Ranks that could lead take turns, so that they do not keep outbidding each other.
constexpr Duration kTurn = milliseconds(50);
constexpr ptrdiff_t kMostTurns = 8;
constexpr Duration kLeaderTime = kStragglerTime + milliseconds(200);
// For the vote itself, beyond the deadline for arriving.
constexpr Duration kVotingTime = milliseconds(3000);

size_t leader_of(uint64_t ballot) { return ballot % (1 << kLeaderBits); }

RankSet find_excluded(const Assembly& assembly) {
  RankSet excluded;
  for (size_t rank = 0; rank < assembly.stances.size(); ++rank) {
    const Stance& stance = assembly.stances[rank];
    if (stance.is_present != 0) excluded |= stance.excluded;
    if (stance.excluded[rank]) excluded.set(rank);
  }
  return excluded;
}

bool has_quorum(const Assembly& assembly, uint64_t Stance::* field, uint64_t ballot) {
  int margin = 0;
  for (size_t rank = 0; rank < assembly.stances.size(); ++rank) {
    if (assembly.fates[rank] != Fate::kDead)
      margin += assembly.stances[rank].*field == ballot ? 1 : -1;
  }
  return margin > 0;
}

uint32_t last_failed_round(const Assembly& assembly) {
  return std::ranges::max(assembly.stances, {}, &Stance::failed_round).failed_round;
}

}  // namespace

Agreement::Agreement(Assembly& assembly, int rank, const RankSet& exclude, bool allow_minority)
    : rank_(rank), allow_minority_(allow_minority) {
  Stance& own = assembly.stances[rank];
  own.excluded = find_excluded(assembly)[rank] ? RankSet().set(rank) : exclude;
  own.round = last_failed_round(assembly) + 1;
  own.is_present = 1;
}

Agreement::Census Agreement::take_census(const Assembly& assembly) {
  const RankSet excluded = find_excluded(assembly);
  Census census;
  for (int rank = 0; rank < std::ssize(assembly.stances); ++rank) {
    if (assembly.fates[rank] == Fate::kDead) continue;
    const bool may_stay = assembly.fates[rank] == Fate::kLiving && !excluded[rank];
    const bool is_present = assembly.stances[rank].is_present != 0;
    (may_stay && is_present ? census.members : census.missing).push_back(rank);
    if (may_stay && !is_present) census.awaited.push_back(rank);
  }
  return census;
}

Agreement::Outcome Agreement::step(Assembly& assembly, Duration now, Duration deadline) {
  Stance& own = assembly.stances[rank_];
  Outcome outcome = Outcome::kPending;
  const auto decided = std::ranges::find(assembly.stances, 1U, &Stance::is_decided);
  if (decided != assembly.stances.end()) {
    own.members = decided->members;
    own.is_decided = 1;
  } else {
    outcome = deliberate(assembly, now, deadline);
  }
  if (own.is_decided != 0) return own.members[rank_] ? Outcome::kDecided : Outcome::kExcluded;
  if (outcome == Outcome::kNoQuorum) own.failed_round = own.round;
  // The list of one that names itself still counts. It stays present for that, but is no member.
  if (outcome == Outcome::kExcluded && !own.excluded[rank_]) own.excluded = RankSet().set(rank_);
  return outcome;
}

Agreement::Outcome Agreement::deliberate(Assembly& assembly, Duration now, Duration deadline) {
  Stance& own = assembly.stances[rank_];
  const Census census = take_census(assembly);
  if (!std::ranges::binary_search(census.members, rank_)) return Outcome::kExcluded;
  follow(assembly, now);
  if (own.is_decided != 0) return Outcome::kPending;

  const bool is_ready = census.awaited.empty() || now >= deadline;
  const bool has_failed_elsewhere = last_failed_round(assembly) >= own.round;
  if (!allow_minority_ && census.members.size() <= census.missing.size()) {
    return is_ready || has_failed_elsewhere ? Outcome::kNoQuorum : Outcome::kPending;
  }
  if (has_failed_elsewhere) own.round = last_failed_round(assembly) + 1;
  if (!is_ready) {
    ready_since_.reset();
    return Outcome::kPending;
  }
  if (!ready_since_) last_change_ = *(ready_since_ = now);
  if (own.promised != own_ballot_ || own_ballot_ == 0) {
    if (now - last_change_ < time_to_hold_back(assembly, census)) return Outcome::kPending;
    own_ballot_ = own.promised = ((own.promised >> kLeaderBits) + 1) << kLeaderBits | rank_;
    last_change_ = now;
  }
  lead(assembly, census, now);
  const bool is_overdue = now >= deadline && now - std::max(deadline, *ready_since_) > kVotingTime;
  return is_overdue ? Outcome::kNoQuorum : Outcome::kPending;
}

// Promises the highest ballot there is, and accepts what that proposes.
void Agreement::follow(Assembly& assembly, Duration now) {
  Stance& own = assembly.stances[rank_];
  const Stance before = own;
  own.promised = std::ranges::max(assembly.stances, {}, &Stance::promised).promised;
  if (own.promised == 0) return;
  const auto proposal = std::ranges::find(assembly.stances, own.promised, &Stance::accepted);
  if (proposal != assembly.stances.end()) {
    own.members = proposal->members;
    own.accepted = own.promised;
  }
  if (own != before) last_change_ = now;
  if (own.accepted != 0 && has_quorum(assembly, &Stance::accepted, own.accepted))
    own.is_decided = 1;
}

void Agreement::lead(Assembly& assembly, const Census& census, Duration now) {
  Stance& own = assembly.stances[rank_];
  const auto has_support = [&](uint64_t Stance::* field) {
    const bool is_unanimous = std::ranges::all_of(
        census.members, [&](int rank) { return assembly.stances[rank].*field == own_ballot_; });
    return (is_unanimous || now - last_change_ > kStragglerTime) &&
           (allow_minority_ || has_quorum(assembly, field, own_ballot_));
  };
  if (own.accepted != own_ballot_) {
    if (!has_support(&Stance::promised)) return;
    // An earlier ballot may have been decided, unknown to this rank.
    const Stance latest = std::ranges::max(assembly.stances, {}, &Stance::accepted);
    own.members = latest.members;
    if (latest.accepted == 0) {
      for (const int rank : census.members) own.members.set(rank);
    }
    own.accepted = own_ballot_;
    last_change_ = now;
  }
  if (has_support(&Stance::accepted)) own.is_decided = 1;
}

Duration Agreement::time_to_hold_back(const Assembly& assembly, const Census& census) const {
  const uint64_t ballot = assembly.stances[rank_].promised;
  const ptrdiff_t place = std::ranges::find(census.members, rank_) - census.members.begin();
  const Duration turn = kTurn * std::min(place, kMostTurns);
  const int leader = static_cast<int>(leader_of(ballot));
  const bool has_leader =
      ballot != 0 && leader != rank_ && std::ranges::binary_search(census.members, leader);
  const auto attempts = static_cast<int64_t>(std::min<uint64_t>(ballot >> kLeaderBits, kMostTurns));
  return has_leader ? (kLeaderTime + turn) * attempts : turn;
}

}  // namespace rf::network
