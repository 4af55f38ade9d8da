// Slurm's srun.
#include "base/error.hpp"
#include "bootstrap/launchers/launcher.hpp"
#include "bootstrap/launchers/pmix.hpp"

namespace rf::bootstrap {
namespace {

// From here on are the numbers of batch scripts and of salloc's shell.
constexpr int64_t kFirstSpecialStep = 0xFFFFFFF0;

// Below the ports that Linux and Kubernetes hand out, and torchrun's 29400 and 29500.
constexpr uint64_t kFirstPort = 20000;
constexpr uint64_t kPorts = 9000;

// Of a list such as "a[01-03,7],b" or "rack[1-2]-node[01-16]".
std::string first_node(const char* variable) {
  const std::string_view list = environment_value(variable);
  const auto refuse = [&] {
    throw_invalid("{} is \"{}\", which is no list of nodes", variable, list);
  };
  std::string node;
  for (size_t next = 0; next < list.size() && list[next] != ','; ++next) {
    if (list[next] == ']') refuse();
    if (list[next] != '[') {
      node += list[next];
      continue;
    }
    const size_t end = list.find(']', next);
    const size_t digits = list.find_first_not_of("0123456789", next + 1) - (next + 1);
    if (end == std::string_view::npos || digits == 0) refuse();
    node += list.substr(next + 1, digits);
    next = end;
  }
  if (node.empty()) refuse();
  return node;
}

}  // namespace

// A batch script has SLURM_PROCID and SLURM_NTASKS too, but runs only once.
std::optional<Launch> find_srun() {
  const std::optional<int64_t> step = parse_integer(environment_value("SLURM_STEP_ID"));
  if (!step || *step >= kFirstSpecialStep) return std::nullopt;
  const std::optional<Place> place = read_place("SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
  if (!place) return std::nullopt;

  Launch launch{"srun", *place, read_integer("SLURM_STEP_NUM_NODES", 1, kMaxRanks) == 1,
                join_values({"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"})};
  if (!launch.is_on_one_host && is_set("SLURM_STEP_NODELIST")) {
    // The steps of one job take ports in a row, so they cannot collide.
    const uint64_t offset = checksum_of(environment_value("SLURM_JOB_ID")) % kPorts + *step;
    launch.venue = Venue{.host = first_node("SLURM_STEP_NODELIST"),
                         .port = static_cast<uint16_t>(kFirstPort + offset % kPorts)};
  }
  // Slurm's PMIx server does not publish.
  launch.find_courier = [rank = place->rank] { return find_pmix_courier(rank, PmixWay::kFence); };
  return launch;
}

}  // namespace rf::bootstrap
