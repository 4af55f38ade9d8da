#include "comm/network_shrink.hpp"

#include "comm/create.hpp"
#include "engine/diagnosis.hpp"

namespace rf::comm {
namespace {

using network::Agreement;
using network::Assembly;
using Outcome = Agreement::Outcome;

constexpr Duration kLongestNap = std::chrono::milliseconds(20);

}  // namespace

Established NetworkShrinker::run(const ShrinkRequest& request) {
  attempts_.begin();
  const network::Endpoint::Birth birth(*parent_.mesh->directory().endpoint, parent_.id());
  const std::vector<int> members = agree(request);
  attempts_.succeed();
  return create(members, request.timeout);
}

std::vector<int> NetworkShrinker::agree(const ShrinkRequest& request) {
  const network::Mesh& mesh = *parent_.mesh;
  const int rank = mesh.board().rank();
  network::RankSet exclude;
  for (const int excluded : request.exclude) exclude.set(excluded);
  std::optional<Agreement> agreement;
  mesh.deliberate(
      [&](Assembly& all) { agreement.emplace(all, rank, exclude, request.allow_minority); });

  engine::Patience patience(kForever, parent_.request.on_wait, rank);
  os::Doorbell& doorbell = mesh.board().doorbell();
  Outcome outcome = Outcome::kPending;
  network::RankSet decided;
  Agreement::Census census;
  const auto step = [&](Assembly& all) {
    outcome = agreement->step(all, patience.elapsed(), request.timeout);
    decided = all.stances[rank].members;
    if (outcome != Outcome::kNoQuorum) return;
    census = Agreement::take_census(all);
    agreement->withdraw(all);
  };
  try {
    for (doorbell.arm(), mesh.deliberate(step); outcome == Outcome::kPending;
         doorbell.arm(), mesh.deliberate(step)) {
      if (attempts_.was_aborted()) throw engine::abort_error(rank);
      doorbell.sleep(std::min(patience.next_nap(), kLongestNap));
    }
  } catch (const Error&) {
    mesh.deliberate([&](Assembly& all) { agreement->withdraw(all); });
    throw;
  }
  if (outcome == Outcome::kNoQuorum) throw no_quorum_error(census.members, census.missing);
  if (outcome == Outcome::kExcluded) attempts_.fail_for_good(excluded_error(rank));
  std::vector<int> members;
  for (int member = 0; member < mesh.board().size(); ++member) {
    if (decided[member]) members.push_back(member);
  }
  return members;
}

// The decision stands whatever happens from here on. A member that drops out now makes the first
// call fail, and a second shrink removes it.
Established NetworkShrinker::create(const std::vector<int>& members, Duration timeout) const {
  const engine::Board& board = parent_.board();
  const JoinRequest child = request_for_child(parent_.request, members,
                                              fmt::format("shrink {}", parent_.id()), parent_.id());
  JoinRequest attempt = child;
  attempt.settings.timeout = std::max(timeout, kShortestCreationTime);
  attempt.is_gone = [&](int member) {
    if (attempts_.was_aborted()) throw engine::abort_error(child.rank);
    board.find_the_dead_if_due(coarse_now());
    return board.record(members[member]).is_gone();
  };
  Established shrunk = establish_agreed(attempt);
  shrunk.request = child;
  return shrunk;
}

}  // namespace rf::comm
