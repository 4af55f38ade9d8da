// Picks the entry of the catalogue that serves a call. All ranks come to the same one.
#pragma once

#include "algorithms/catalogue.hpp"
#include "algorithms/wishes.hpp"
#include "base/settings.hpp"

namespace rf::algorithms {

// What a call's type and op allow.
enum class Reordering : uint8_t {
  kHarmless,
  kChangesRounding,  // Allowed on a relaxed communicator.
  kForbidden,        // A user's op, which need not commute.
};

// dtype and op are valid, or 0 where the call has none.
[[nodiscard]] Reordering judge_reordering(rf_dtype dtype, rf_op op);

// The bytes of the larger buffer: the size that tuning rules and the commands speak of.
[[nodiscard]] uint64_t size_of(const Problem& problem);

struct Choice {
  enum class Ground : uint8_t { kCheapest, kTuned, kForced };

  const Entry* entry = nullptr;
  Ground ground = Ground::kCheapest;
};

// What the user has forced, excluded, relaxed and tuned.
class Policy {
 public:
  explicit Policy(const Settings& settings);

  // Allocates nothing. Throws RF_ERROR_INVALID_ARGUMENT if the user's wishes cannot be met. A
  // forced entry that has an obstacle leaves the call to the others.
  [[nodiscard]] Choice decide(const Problem& problem, Reordering reordering) const;
  [[nodiscard]] const Entry& choose(const Problem& problem, Reordering reordering) const {
    return *decide(problem, reordering).entry;
  }

  [[nodiscard]] Wish wish_about(const Entry& entry) const;
  // What Problem::may_reorder must be.
  [[nodiscard]] bool may_reorder(Reordering reordering) const;
  [[nodiscard]] bool permits_order(const Entry& entry, Reordering reordering) const;

 private:
  // Each looks among the entries about which the user has that wish, and may find none.
  [[nodiscard]] const Entry* find_tuned(const Problem& problem, Reordering reordering,
                                        Wish wish) const;
  [[nodiscard]] const Entry* find_cheapest(const Problem& problem, Reordering reordering,
                                           Wish wish) const;

  struct Candidate {
    const Entry* entry;
    Wish wish;
  };

  [[nodiscard]] std::span<const Candidate> candidates(Collective collective) const;

  std::vector<Candidate> candidates_;  // By collective, and then as in the catalogue.
  std::string list_;
  bool relaxed_;
  std::shared_ptr<const Tuning> tuning_;
};

}  // namespace rf::algorithms
