// The state of the host MPI, and the services that this library takes from it.
#pragma once

#include <mpi.h>

namespace rf::mpi {

// Between MPI_Init and MPI_Finalize. All else here is for that time only.
[[nodiscard]] bool is_host_running();
// At the start of MPI_Finalize.
void leave_host();

// Has only this process. Its errors are returned, and the program sends nothing on it.
[[nodiscard]] MPI_Comm private_comm();

// Lets the host's pending sends and receives go on.
void progress_host();

// Copies between two descriptions of the same data. It is slow, but has none of MPI_Pack's limits.
void copy_by_host(const void* from, int from_count, MPI_Datatype from_type, void* to, int to_count,
                  MPI_Datatype to_type);

// Whether this process may pass device memory to the host.
[[nodiscard]] bool may_use_devices();
[[nodiscard]] bool is_host_memory(const void* address);

// Whether this machine has a network that the host can drive faster than TCP.
[[nodiscard]] bool has_fast_fabric();

}  // namespace rf::mpi
