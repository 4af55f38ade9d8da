// The lists of parameters that MPI's collectives have before comm, and their names. Count and
// Offset are int, or wider in the forms for large counts.
#pragma once

#include <mpi.h>

#define RF_EXPORT extern "C" __attribute__((visibility("default")))

// NOLINTBEGIN(bugprone-macro-parentheses): these are types and declarations.
#define RF_BCAST(Count, Offset) void *buffer, Count count, MPI_Datatype datatype, int root
#define RF_BCAST_NAMES buffer, count, datatype, root

#define RF_ALLGATHER(Count, Offset)                                                            \
  const void *sendbuf, Count sendcount, MPI_Datatype sendtype, void *recvbuf, Count recvcount, \
      MPI_Datatype recvtype
#define RF_ALLGATHER_NAMES sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype

#define RF_GATHER(Count, Offset) RF_ALLGATHER(Count, Offset), int root
#define RF_GATHER_NAMES RF_ALLGATHER_NAMES, root

#define RF_ALLGATHERV(Count, Offset)                                          \
  const void *sendbuf, Count sendcount, MPI_Datatype sendtype, void *recvbuf, \
      const Count recvcounts[], const Offset displs[], MPI_Datatype recvtype
#define RF_ALLGATHERV_NAMES sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype

#define RF_GATHERV(Count, Offset) RF_ALLGATHERV(Count, Offset), int root
#define RF_GATHERV_NAMES RF_ALLGATHERV_NAMES, root

#define RF_SCATTERV(Count, Offset)                                                             \
  const void *sendbuf, const Count sendcounts[], const Offset displs[], MPI_Datatype sendtype, \
      void *recvbuf, Count recvcount, MPI_Datatype recvtype, int root
#define RF_SCATTERV_NAMES sendbuf, sendcounts, displs, sendtype, recvbuf, recvcount, recvtype, root

#define RF_ALLTOALLV(Count, Offset)                                                             \
  const void *sendbuf, const Count sendcounts[], const Offset sdispls[], MPI_Datatype sendtype, \
      void *recvbuf, const Count recvcounts[], const Offset rdispls[], MPI_Datatype recvtype
#define RF_ALLTOALLV_NAMES \
  sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype

#define RF_ALLTOALLW(Count, Offset)                                            \
  const void *sendbuf, const Count sendcounts[], const Offset sdispls[],       \
      const MPI_Datatype sendtypes[], void *recvbuf, const Count recvcounts[], \
      const Offset rdispls[], const MPI_Datatype recvtypes[]
#define RF_ALLTOALLW_NAMES \
  sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls, recvtypes

#define RF_ALLREDUCE(Count, Offset) \
  const void *sendbuf, void *recvbuf, Count count, MPI_Datatype datatype, MPI_Op op
#define RF_ALLREDUCE_NAMES sendbuf, recvbuf, count, datatype, op

#define RF_REDUCE(Count, Offset) RF_ALLREDUCE(Count, Offset), int root
#define RF_REDUCE_NAMES RF_ALLREDUCE_NAMES, root

#define RF_REDUCE_SCATTER(Count, Offset) \
  const void *sendbuf, void *recvbuf, const Count recvcounts[], MPI_Datatype datatype, MPI_Op op
#define RF_REDUCE_SCATTER_NAMES sendbuf, recvbuf, recvcounts, datatype, op

// Gives define(function, parameters, ...), and the same for its form for large counts.
#if MPI_VERSION >= 4
#define RF_IN_EACH_FORM(define, function, list, Offset, ...) \
  define(function, RF_##list(int, Offset), __VA_ARGS__)      \
      define(function##_c, RF_##list(MPI_Count, MPI_Aint), __VA_ARGS__)
#else
#define RF_IN_EACH_FORM(define, function, list, Offset, ...) \
  define(function, RF_##list(int, Offset), __VA_ARGS__)
#endif
// NOLINTEND(bugprone-macro-parentheses)
