// MPI_Finalize. What attribute callbacks call within it goes to the host, on all ranks alike.
#include "call.hpp"

namespace rf::mpi {

RF_EXPORT int MPI_Finalize() {
  int code = MPI_SUCCESS;
  try {
    if (is_host_running()) {
      int rank = 0;
      PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
      if (rank == 0 && Function::is_counting) Function::print_all();
      code = Communicator::finalize_all();
    }
  } catch (const std::exception&) {
    code = report_current_exception(MPI_COMM_WORLD, "MPI_Finalize");
  }
  leave_host();
  const int host_code = PMPI_Finalize();
  return code == MPI_SUCCESS ? host_code : code;
}

}  // namespace rf::mpi
