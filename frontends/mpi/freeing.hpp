// Knows which communicators this thread is freeing. Their attribute callbacks may still make
// collectives, before or after rankfold's own state has gone, so these all go to the host.
#pragma once

#include <mpi.h>

namespace rf::mpi {

[[nodiscard]] bool is_being_freed(MPI_Comm host);

}  // namespace rf::mpi
