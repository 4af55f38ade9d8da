#include "freeing.hpp"

#include "signatures.hpp"

namespace rf::mpi {
namespace {

// A callback may free another communicator.
struct Freeing {
  MPI_Comm host;
  const Freeing* outer;
};

thread_local const Freeing* innermost_freeing = nullptr;

int free_by(int (*free)(MPI_Comm*), MPI_Comm* host) {
  const Freeing freeing{host != nullptr ? *host : MPI_COMM_NULL, innermost_freeing};
  innermost_freeing = &freeing;
  const int code = free(host);
  innermost_freeing = freeing.outer;
  return code;
}

}  // namespace

bool is_being_freed(MPI_Comm host) {
  const Freeing* freeing = innermost_freeing;
  while (freeing != nullptr && freeing->host != host) freeing = freeing->outer;
  return freeing != nullptr;
}

RF_EXPORT int MPI_Comm_free(MPI_Comm* comm) { return free_by(PMPI_Comm_free, comm); }

RF_EXPORT int MPI_Comm_disconnect(MPI_Comm* comm) { return free_by(PMPI_Comm_disconnect, comm); }

}  // namespace rf::mpi
