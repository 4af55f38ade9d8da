// What the ranks of a communicator must agree on, since each plans on its own.
#pragma once

#include <optional>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "bootstrap/handshake.hpp"

namespace rf::bootstrap {

// Ranks share data structures and tuning tables, so they must run the same release.
inline constexpr uint32_t kVersion =
    RF_VERSION_MAJOR << 20 | RF_VERSION_MINOR << 10 | RF_VERSION_PATCH;

[[nodiscard]] Hello make_hello(int rank, int size, const Settings& settings);

// Blames second. Safe for any bits in that, since they may come from a peer. The launchers of a job
// compare themselves in the same way, as hosts.
[[nodiscard]] std::optional<Error> find_disagreement(const Hello& first, const Hello& second,
                                                     Role role = Role::kRank);

[[nodiscard]] Error duplicate_error(int rank, Role role = Role::kRank);
[[nodiscard]] Error loss_error(const std::vector<int>& lost, Role role = Role::kRank);
// where is empty, or says where it waited.
[[nodiscard]] Error absence_error(int rank, Duration timeout, const std::vector<int>& absent,
                                  Role role = Role::kRank, std::string_view where = {});

}  // namespace rf::bootstrap
