// How ranks on several hosts agree on who stays in a shrunk communicator, whoever dies, stalls or
// is cut off meanwhile.
//
// It is Lamport's single-decree Paxos, without messages: each rank publishes its stance, and acts
// on the stances that have reached it. A quorum is a majority of the ranks that are not proven
// dead, so the two sides of a partition cannot both have one.
#pragma once

#include <bitset>
#include <optional>
#include <vector>

#include "base/settings.hpp"

namespace rf::network {

using RankSet = std::bitset<kMaxRanks>;

struct Stance {
  uint32_t round = 0;         // Counts attempts, alike on all ranks.
  uint32_t failed_round = 0;  // The last in which this rank found no quorum.
  uint32_t is_present = 0;    // It is inside a shrink.
  uint32_t is_decided = 0;
  // Ballots: a count, and in the low bits the rank that leads it.
  uint64_t promised = 0;
  uint64_t accepted = 0;
  RankSet members{};  // What it has accepted, or what is decided.
  RankSet excluded{};

  bool operator==(const Stance&) const = default;
};

enum class Fate : uint8_t { kLiving, kCutOff, kDead };

// By rank, as one rank knows them.
struct Assembly {
  std::vector<Stance> stances;
  std::vector<Fate> fates;
};

// One rank's part in one attempt. It changes only that rank's stance.
class Agreement {
 public:
  enum class Outcome : uint8_t { kPending, kDecided, kExcluded, kNoQuorum };

  struct Census {
    std::vector<int> members;  // Present, and not excluded.
    std::vector<int> awaited;
    std::vector<int> missing;  // All others that are not proven dead, the awaited included.
  };

  Agreement(Assembly& assembly, int rank, const RankSet& exclude, bool allow_minority);

  // To be called again after any news, and every few milliseconds. After kDecided the members are
  // in the rank's stance, and include it.
  [[nodiscard]] Outcome step(Assembly& assembly, Duration now, Duration deadline);
  // For an attempt that ends before it has an outcome.
  void withdraw(Assembly& assembly) const { assembly.stances[rank_].is_present = 0; }

  [[nodiscard]] static Census take_census(const Assembly& assembly);

 private:
  [[nodiscard]] Outcome deliberate(Assembly& assembly, Duration now, Duration deadline);
  void follow(Assembly& assembly, Duration now);
  void lead(Assembly& assembly, const Census& census, Duration now);
  [[nodiscard]] Duration time_to_hold_back(const Assembly& assembly, const Census& census) const;

  int rank_;
  bool allow_minority_;
  uint64_t own_ballot_ = 0;
  std::optional<Duration> ready_since_;  // When nobody was left to wait for.
  Duration last_change_{};
};

}  // namespace rf::network
