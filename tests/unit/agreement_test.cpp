// Runs the shrink's vote on simulated ranks, whose news is delayed and reordered at random.
#include "network/agreement.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace rf::network {
namespace {

using Outcome = Agreement::Outcome;
using std::chrono::milliseconds;

constexpr int kSeeds = 150;

class Simulation {
 public:
  struct Voter {
    Assembly view;
    std::optional<Agreement> agreement{};
    Outcome outcome = Outcome::kPending;
    Duration arrival{};
    Duration deadline = milliseconds(2000);
    Duration death = kForever;
    Duration stop = kForever;
    Duration resumption = kForever;
    int side = 0;
  };

  Simulation(int size, int seed)
      : voters(size, {{std::vector<Stance>(size), std::vector<Fate>(size)}}), random_(seed) {
    for (Voter& voter : voters) voter.arrival = some_time(100);
  }

  Duration some_time(int most_milliseconds) { return milliseconds(random_() % most_milliseconds); }
  int some_rank() { return static_cast<int>(random_() % voters.size()); }

  void run() {
    const auto is_busy = [&](const Voter& voter) {
      return voter.outcome == Outcome::kPending && now_ < voter.death;
    };
    for (; std::ranges::any_of(voters, is_busy); now_ += milliseconds(10)) {
      ASSERT_LT(now_, std::chrono::seconds(60)) << "the vote does not end";
      for (size_t turn = 0; turn < 2 * voters.size(); ++turn) {
        deliver(some_rank(), some_rank());
        step(some_rank());
      }
    }
  }

  // The different lists with which ranks have succeeded.
  [[nodiscard]] std::set<std::string> results() const {
    std::set<std::string> lists;
    for (size_t rank = 0; rank < voters.size(); ++rank) {
      if (voters[rank].outcome != Outcome::kDecided) continue;
      std::string list;
      for (size_t member = 0; member < voters.size(); ++member) {
        if (voters[rank].view.stances[rank].members[member]) list += std::to_string(member);
      }
      lists.insert(list);
    }
    return lists;
  }

  std::vector<Voter> voters;
  Duration partition = kForever;
  Duration healing = kForever;
  bool allow_minority = false;

 private:
  [[nodiscard]] bool is_running(const Voter& voter) const {
    return now_ < voter.death && (now_ < voter.stop || now_ >= voter.resumption);
  }

  void deliver(int from, int to) {
    const bool is_parted = now_ >= partition && now_ < healing;
    if (!is_running(voters[to]) || (is_parted && voters[from].side != voters[to].side)) return;
    voters[to].view.stances[from] = voters[from].view.stances[from];
    if (now_ >= voters[from].death) voters[to].view.fates[from] = Fate::kDead;
  }

  void step(int rank) {
    Voter& voter = voters[rank];
    if (!is_running(voter) || now_ < voter.arrival || voter.outcome != Outcome::kPending) return;
    if (!voter.agreement) voter.agreement.emplace(voter.view, rank, RankSet(), allow_minority);
    voter.outcome = voter.agreement->step(voter.view, now_ - voter.arrival, voter.deadline);
    if (voter.outcome == Outcome::kNoQuorum) voter.agreement->withdraw(voter.view);
  }

  std::mt19937 random_;
  Duration now_{};
};

TEST(Agreement, SurvivorsAgreeWhoeverDiesWhenever) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    Simulation job(3 + seed % 5, seed);
    for (Simulation::Voter& voter : job.voters) voter.deadline = kForever;
    job.voters[0].death = job.some_time(600);
    job.voters[job.some_rank()].death = job.some_time(900);
    job.run();
    ASSERT_EQ(job.results().size(), 1U) << "seed " << seed;
    for (const Simulation::Voter& voter : job.voters) {
      EXPECT_TRUE(voter.outcome == Outcome::kDecided || voter.death != kForever) << "seed " << seed;
    }
  }
}

TEST(Agreement, ARankThatIsStoppedAtAnyMomentCannotDecideOtherwise) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    Simulation job(3 + seed % 3, seed);
    Simulation::Voter& sleeper = job.voters[seed % 2 == 0 ? 0 : job.some_rank()];
    sleeper.stop = job.some_time(500);
    sleeper.resumption = sleeper.stop + job.some_time(4000);
    job.run();
    ASSERT_EQ(job.results().size(), 1U) << "seed " << seed;
  }
}

TEST(Agreement, TheSidesOfAPartitionNeverDecideDifferently) {
  int decisions = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    Simulation job(4 + seed % 3, seed);
    for (Simulation::Voter& voter : job.voters) {
      voter.side = job.some_rank() % 2;
      voter.deadline = job.some_time(2000);
    }
    job.partition = job.some_time(500);
    if (seed % 2 == 0) job.healing = job.partition + job.some_time(3000);
    job.run();
    ASSERT_LE(job.results().size(), 1U) << "seed " << seed;
    decisions += static_cast<int>(job.results().size());
  }
  EXPECT_GT(decisions, kSeeds / 3);
}

TEST(Agreement, OnlyAMajorityCarriesOnUnlessAMinorityIsAllowed) {
  const auto results = [](int size, bool allow_minority) {
    Simulation job(size, 1);
    job.voters[0].side = job.voters[1].side = 1;
    job.partition = {};
    job.allow_minority = allow_minority;
    job.run();
    return job.results();
  };
  using Lists = std::set<std::string>;
  EXPECT_EQ(results(5, false), Lists{"234"});
  EXPECT_EQ(results(4, false), Lists());
  EXPECT_EQ(results(4, true), (Lists{"01", "23"}));
}

}  // namespace
}  // namespace rf::network
