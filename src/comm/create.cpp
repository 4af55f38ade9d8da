#include "comm/create.hpp"

#include "algorithms/configure.hpp"
#include "base/options.hpp"
#include "bootstrap/introduction.hpp"
#include "bootstrap/launchers/rankfold_run.hpp"
#include "bootstrap/store.hpp"
#include "bootstrap/terms.hpp"
#include "bootstrap/unique_id.hpp"

namespace rf::comm {
namespace {

void check_place(int rank, int size) {
  if (size < 1 || size > kMaxRanks) {
    throw_invalid("size is {}; valid values: 1 to {}", size, kMaxRanks);
  }
  if (rank < 0 || rank >= size) throw_invalid("rank is {}; valid values: 0 to {}", rank, size - 1);
}

JoinRequest make_request(const bootstrap::JobKey& key, int rank, int size,
                         const rf_comm_options* given) {
  const rf_comm_options options = read_options(given);
  return {.key = key,
          .rank = rank,
          .size = size,
          .settings = algorithms::configure(options),
          .on_wait = {options.on_wait, options.on_wait_context},
          .outputs = observe::open_outputs(rank)};
}

JoinRequest placed(JoinRequest request, const bootstrap::LaunchEnvironment& environment) {
  request.key = environment.key;
  request.venue = environment.venue;
  return request;
}

}  // namespace

rf_unique_id make_unique_id(const rf_unique_id_options* options) {
  const char* const option = read_options(options).network_interface;
  const char* const source = option != nullptr ? "options.network_interface" : "RANKFOLD_INTERFACE";
  const std::string name(option != nullptr ? option : environment_value(source));
  if (name.empty()) return bootstrap::make_unique_id();
  return bootstrap::make_unique_id(os::find_interface(name, source));
}

JoinRequest request_from_id(const rf_unique_id& id, int rank, int size,
                            const rf_comm_options* options) {
  check_place(rank, size);
  bootstrap::OpenedId opened = bootstrap::open_unique_id(id);
  JoinRequest request = make_request(opened.key, rank, size, options);
  request.venue = std::move(opened.venue);
  return request;
}

JoinRequest request_from_environment(const rf_comm_options* options) {
  const std::optional<bootstrap::Launch> launch = bootstrap::find_launch();
  const auto [rank, size] = launch ? launch->place : bootstrap::Place{0, 1};
  JoinRequest request = make_request(bootstrap::JobKey({}), rank, size, options);
  if (!launch) return request;

  engine::Patience patience(request.settings.timeout, request.on_wait, rank);
  const auto await_invitation = [&] {
    if (!patience.has_run_out()) return patience.next_nap();
    if (request.rank == 0) {
      throw Error(RF_ERROR_TIMEOUT,
                  fmt::format("rank 0 timed out waiting for {} to answer", launch->launcher));
    }
    throw bootstrap::absence_error(request.rank, request.settings.timeout, {0},
                                   bootstrap::Role::kRank,
                                   fmt::format(" through {}", launch->launcher));
  };
  request = placed(request,
                   bootstrap::read_launch_environment(*launch, request.settings, await_invitation));
  if (std::string_view(launch->launcher) == bootstrap::kOwnLauncher) {
    request.is_gone = [key = request.key](int peer) { return bootstrap::has_exited(key, peer); };
  }
  return request;
}

std::function<JoinRequest()> request_from_store(const rf_store& store, int rank, int size,
                                                const rf_comm_options* options) {
  const rf_store checked = read_options(&store, "store");
  if (checked.set == nullptr || checked.get == nullptr) throw_invalid("store lacks set or get");
  check_place(rank, size);
  return [checked, request = make_request(bootstrap::JobKey({}), rank, size, options)] {
    engine::Patience patience(request.settings.timeout, request.on_wait, request.rank);
    const auto next_nap = [&] {
      return patience.has_run_out() ? std::nullopt : std::optional(patience.next_nap());
    };
    return placed(request, bootstrap::meet_at_store(checked, {request.rank, request.size},
                                                    request.settings, next_nap));
  };
}

std::function<JoinRequest()> request_from_all_gather(rf_all_gather_function all_gather,
                                                     void* context, int rank, int size,
                                                     const rf_comm_options* options) {
  if (all_gather == nullptr) throw_invalid("all_gather is NULL");
  check_place(rank, size);
  return [=, request = make_request(bootstrap::JobKey({}), rank, size, options)] {
    return placed(request, bootstrap::meet_by_all_gather(all_gather, context, {rank, size},
                                                         request.settings));
  };
}

JoinRequest with_options(JoinRequest parent, const rf_comm_options* options) {
  const rf_comm_options given = read_options(options);
  if (given.transport != nullptr || given.network_interface != nullptr ||
      given.host_label != nullptr) {
    throw_invalid(
        "options.transport, network_interface and host_label are not for a split or a dup, "
        "which keep their parent's network");
  }
  parent.settings = algorithms::configure(given, parent.settings);
  if (given.on_wait != nullptr) parent.on_wait = {given.on_wait, given.on_wait_context};
  return parent;
}

JoinRequest request_for_child(const JoinRequest& parent, std::span<const int> members,
                              std::string_view purpose, uint64_t birth) {
  JoinRequest child = parent;
  child.key = parent.key.derive(purpose);
  child.rank = static_cast<int>(std::ranges::find(members, parent.rank) - members.begin());
  child.size = static_cast<int>(members.size());
  child.is_gone = nullptr;
  child.original_ranks.assign(members.begin(), members.end());
  if (!parent.original_ranks.empty()) {
    for (int& rank : child.original_ranks) rank = parent.original_ranks[rank];
  }
  child.venue.reset();
  if (parent.directory) {
    const bootstrap::Digest digest = child.key.sign("communicator");
    std::memcpy(&child.directory->communicator, digest.data(), sizeof(uint64_t));
    child.directory->birth = birth;
    child.directory->rank = child.rank;
    child.directory->seats.clear();
    for (const int rank : members) child.directory->seats.push_back(parent.directory->seats[rank]);
  }
  return child;
}

}  // namespace rf::comm
