// The collectives that always go to the host. They are defined only to be counted.
#include "signatures.hpp"
#include "statistics.hpp"

namespace rf::mpi {

#define RF_COUNT(function)                      \
  static constinit Function counter(#function); \
  counter.count(Reason::kNotTakenOver)

#define RF_DEFINE_BLOCKING(function, parameters, ...) \
  RF_EXPORT int function(parameters, MPI_Comm comm) { \
    RF_COUNT(function);                               \
    return P##function(__VA_ARGS__, comm);            \
  }

#define RF_DEFINE_NON_BLOCKING(function, parameters, ...)                   \
  RF_EXPORT int function(parameters, MPI_Comm comm, MPI_Request* request) { \
    RF_COUNT(function);                                                     \
    return P##function(__VA_ARGS__, comm, request);                         \
  }

#define RF_PASS(function, list) \
  RF_IN_EACH_FORM(RF_DEFINE_NON_BLOCKING, function, list, int, RF_##list##_NAMES)

#define RF_PASS_NEIGHBOR(name, list, Offset)                                                \
  RF_IN_EACH_FORM(RF_DEFINE_BLOCKING, MPI_Neighbor_##name, list, Offset, RF_##list##_NAMES) \
  RF_IN_EACH_FORM(RF_DEFINE_NON_BLOCKING, MPI_Ineighbor_##name, list, Offset, RF_##list##_NAMES)

RF_EXPORT int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  RF_COUNT(MPI_Ibarrier);
  return PMPI_Ibarrier(comm, request);
}

RF_PASS(MPI_Ibcast, BCAST)
RF_PASS(MPI_Igather, GATHER)
RF_PASS(MPI_Igatherv, GATHERV)
RF_PASS(MPI_Iallgather, ALLGATHER)
RF_PASS(MPI_Iallgatherv, ALLGATHERV)
RF_PASS(MPI_Iscatter, GATHER)
RF_PASS(MPI_Iscatterv, SCATTERV)
RF_PASS(MPI_Ialltoall, ALLGATHER)
RF_PASS(MPI_Ialltoallv, ALLTOALLV)
RF_PASS(MPI_Ialltoallw, ALLTOALLW)
RF_PASS(MPI_Iallreduce, ALLREDUCE)
RF_PASS(MPI_Iscan, ALLREDUCE)
RF_PASS(MPI_Iexscan, ALLREDUCE)
RF_PASS(MPI_Ireduce, REDUCE)
RF_PASS(MPI_Ireduce_scatter_block, ALLREDUCE)
RF_PASS(MPI_Ireduce_scatter, REDUCE_SCATTER)

RF_PASS_NEIGHBOR(allgather, ALLGATHER, int)
RF_PASS_NEIGHBOR(allgatherv, ALLGATHERV, int)
RF_PASS_NEIGHBOR(alltoall, ALLGATHER, int)
RF_PASS_NEIGHBOR(alltoallv, ALLTOALLV, int)
RF_PASS_NEIGHBOR(alltoallw, ALLTOALLW, MPI_Aint)

}  // namespace rf::mpi
