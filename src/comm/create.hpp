// The ways to ask for a new communicator. Each checks its arguments and the settings.
#pragma once

#include "comm/join.hpp"

namespace rf::comm {

[[nodiscard]] rf_unique_id make_unique_id(const rf_unique_id_options* options);

[[nodiscard]] JoinRequest request_from_id(const rf_unique_id& id, int rank, int size,
                                          const rf_comm_options* options);

[[nodiscard]] JoinRequest request_from_environment(const rf_comm_options* options);

// Only the functions that these give use the caller's means, and wait for the other ranks.
[[nodiscard]] std::function<JoinRequest()> request_from_all_gather(
    rf_all_gather_function all_gather, void* context, int rank, int size,
    const rf_comm_options* options);
[[nodiscard]] std::function<JoinRequest()> request_from_store(const rf_store& store, int rank,
                                                              int size,
                                                              const rf_comm_options* options);

// For a split: what options leave open stays as it is in parent.
[[nodiscard]] JoinRequest with_options(JoinRequest parent, const rf_comm_options* options);

// members are ranks of the parent, in their new order, and include this one. purpose tells the
// child from all others of the job. For birth, see network::Endpoint::Birth.
[[nodiscard]] JoinRequest request_for_child(const JoinRequest& parent, std::span<const int> members,
                                            std::string_view purpose, uint64_t birth = 0);

}  // namespace rf::comm
