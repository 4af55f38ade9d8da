// Open MPI's mpirun.
#include "bootstrap/launchers/launcher.hpp"
#include "bootstrap/launchers/pmix.hpp"

namespace rf::bootstrap {

std::optional<Launch> find_open_mpi() {
  const std::optional<Place> place = read_place("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE");
  if (!place) return std::nullopt;
  Launch launch{"mpirun", *place,
                read_integer("OMPI_COMM_WORLD_LOCAL_SIZE", 1, kMaxRanks) == place->size,
                join_values({"PMIX_NAMESPACE"})};
  // Open MPI 4 makes the namespace from a hash of 16 bits. The server's address is the job's alone.
  if (launch.is_on_one_host) launch.identity += join_values({"PMIX_SERVER_URI2"});
  launch.find_courier = [rank = place->rank] { return find_pmix_courier(rank, PmixWay::kPublish); };
  return launch;
}

}  // namespace rf::bootstrap
