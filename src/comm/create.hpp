// The ways to ask for a new communicator. Each checks its arguments and the settings.
#pragma once

#include "comm/join.hpp"

namespace rf::comm {

[[nodiscard]] JoinRequest request_from_id(const rf_unique_id& id, int rank, int size,
                                          const rf_comm_options* options);

[[nodiscard]] JoinRequest request_from_environment(const rf_comm_options* options);

}  // namespace rf::comm
