#include "comm/create.hpp"

#include "base/options.hpp"
#include "bootstrap/launch_environment.hpp"
#include "bootstrap/unique_id.hpp"

namespace rf::comm {
namespace {

JoinRequest make_request(const bootstrap::JobKey& key, int rank, int size,
                         const rf_comm_options* given) {
  const rf_comm_options options = read_options(given);
  Settings settings = read_settings();
  settings.timeout = parse_timeout(options.timeout_seconds, settings.timeout);
  if (options.algorithm != nullptr) {
    settings.algorithm = parse_algorithm(options.algorithm, "options.algorithm");
  }
  if (options.protocol != nullptr) {
    settings.protocol = parse_protocol(options.protocol, "options.protocol");
  }
  return {key, rank, size, settings, {options.on_wait, options.on_wait_context}};
}

}  // namespace

JoinRequest request_from_id(const rf_unique_id& id, int rank, int size,
                            const rf_comm_options* options) {
  if (size < 1 || size > kMaxRanks) {
    throw_invalid("size is {}; valid values: 1 to {}", size, kMaxRanks);
  }
  if (rank < 0 || rank >= size) throw_invalid("rank is {}; valid values: 0 to {}", rank, size - 1);
  return make_request(bootstrap::open_unique_id(id), rank, size, options);
}

JoinRequest request_from_environment(const rf_comm_options* options) {
  const std::optional<bootstrap::LaunchEnvironment> launch = bootstrap::read_launch_environment();
  if (!launch) return make_request(bootstrap::JobKey({}), 0, 1, options);
  JoinRequest request = make_request(launch->key, launch->rank, launch->size, options);
  request.is_gone = [environment = *launch](int rank) { return environment.has_exited(rank); };
  return request;
}

}  // namespace rf::comm
