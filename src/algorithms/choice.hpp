// Picks the entry of the catalogue that serves a call. All ranks come to the same one.
#pragma once

#include "algorithms/catalogue.hpp"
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

// What the user has forced, excluded, relaxed and tuned.
class Policy {
 public:
  explicit Policy(const Settings& settings) : forced_(settings.algorithm) {}

  // Allocates nothing. Throws RF_ERROR_INVALID_ARGUMENT if the user's wishes cannot be met.
  [[nodiscard]] const Entry& choose(const Problem& problem, Reordering reordering) const;

 private:
  Algorithm forced_;
};

}  // namespace rf::algorithms
