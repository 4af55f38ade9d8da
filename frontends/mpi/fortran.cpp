// Leads Fortran callers to the C functions, where an MPI's own bindings would go around them.
#include <dlfcn.h>

#include <type_traits>
#include <utility>
#include <vector>

#include "signatures.hpp"

namespace rf::mpi {
namespace {

// It is optional in mpi_f08.
void set_error(MPI_Fint* error, int code) {
  if (error != nullptr) *error = code;
}

void free_comm(MPI_Fint* comm, MPI_Fint* error) {
  MPI_Comm host = PMPI_Comm_f2c(*comm);
  set_error(error, MPI_Comm_free(&host));
  *comm = PMPI_Comm_c2f(host);
}

}  // namespace

#ifndef OPEN_MPI

// MPICH goes around only those functions of mpi_f08 that take no buffer.
RF_EXPORT void mpi_barrier_f08_(const MPI_Fint* comm, MPI_Fint* error) {  // NOLINT(*-naming)
  set_error(error, MPI_Barrier(MPI_Comm_f2c(*comm)));
}

RF_EXPORT void mpi_comm_free_f08_(MPI_Fint* comm, MPI_Fint* error) {  // NOLINT(*-naming)
  free_comm(comm, error);
}

RF_EXPORT void mpi_finalize_f08_(MPI_Fint* error) {  // NOLINT(*-naming)
  set_error(error, MPI_Finalize());
}

#else

namespace {

// Fortran's MPI_IN_PLACE and MPI_BOTTOM are variables, known by their addresses.
void* to_buffer(void* address) {
  static void* const in_place = dlsym(RTLD_DEFAULT, "mpi_fortran_in_place_");
  static void* const bottom = dlsym(RTLD_DEFAULT, "mpi_fortran_bottom_");
  if (address == in_place) return MPI_IN_PLACE;
  return address == bottom ? MPI_BOTTOM : address;
}

// Fortran passes every argument by its address.
template <typename Parameter>
Parameter to_c(void* address) {
  auto* const integer = static_cast<MPI_Fint*>(address);
  if constexpr (std::is_same_v<Parameter, int>) {
    return *integer;
  } else if constexpr (std::is_same_v<Parameter, const int*>) {
    static_assert(
        std::is_same_v<MPI_Fint, int>,
        "This Open MPI has wide Fortran integers. Configure with -DRANKFOLD_WITH_MPI=OFF.");
    return integer;
  } else if constexpr (std::is_same_v<Parameter, const MPI_Datatype*>) {
    return static_cast<Parameter>(address);  // call_alltoallw has converted them.
  } else if constexpr (std::is_same_v<Parameter, MPI_Datatype>) {
    return PMPI_Type_f2c(*integer);
  } else if constexpr (std::is_same_v<Parameter, MPI_Op>) {
    return PMPI_Op_f2c(*integer);
  } else if constexpr (std::is_same_v<Parameter, MPI_Comm>) {
    return PMPI_Comm_f2c(*integer);
  } else {
    return to_buffer(address);
  }
}

template <typename... Parameters, typename... Addresses>
int call_c(int (*function)(Parameters...), Addresses... addresses) {
  return function(to_c<Parameters>(addresses)...);
}

int call_alltoallw(decltype(&MPI_Alltoallw) function, void* sendbuf, void* sendcounts,
                   void* sdispls, void* sendtypes, void* recvbuf, void* recvcounts, void* rdispls,
                   void* recvtypes, void* comm) {
  MPI_Comm host = to_c<MPI_Comm>(comm);
  int is_inter = 0;
  int peers = 0;
  if (const int code = PMPI_Comm_test_inter(host, &is_inter); code != MPI_SUCCESS) return code;
  (is_inter != 0 ? PMPI_Comm_remote_size : PMPI_Comm_size)(host, &peers);
  const auto convert = [&](void* types) {
    std::vector<MPI_Datatype> handles(peers);
    for (int peer = 0; peer < peers; ++peer) {
      handles[peer] = PMPI_Type_f2c(static_cast<MPI_Fint*>(types)[peer]);
    }
    return handles;
  };
  std::vector<MPI_Datatype> received = convert(recvtypes);
  std::vector<MPI_Datatype> sent =
      to_buffer(sendbuf) == MPI_IN_PLACE ? received : convert(sendtypes);
  return call_c(function, sendbuf, sendcounts, sdispls, static_cast<void*>(sent.data()), recvbuf,
                recvcounts, rdispls, static_cast<void*>(received.data()), comm);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses,*-naming)
#define RF_EACH_1(each) each a
#define RF_EACH_5(each) each a, each b, each c, each d, each e
#define RF_EACH_6(each) RF_EACH_5(each), each f
#define RF_EACH_7(each) RF_EACH_6(each), each g
#define RF_EACH_8(each) RF_EACH_7(each), each h
#define RF_EACH_9(each) RF_EACH_8(each), each i

// mpif.h and the module mpi call mpi_NAME_. The module mpi_f08 calls ompi_NAME_f.
#define RF_FORTRAN(name, function, arguments, caller)                           \
  RF_EXPORT void mpi_##name##_(RF_EACH_##arguments(void*), MPI_Fint* error) {   \
    set_error(error, caller(function, RF_EACH_##arguments()));                  \
  }                                                                             \
  RF_EXPORT void ompi_##name##_f(RF_EACH_##arguments(void*), MPI_Fint* error) { \
    mpi_##name##_(RF_EACH_##arguments(), error);                                \
  }

RF_FORTRAN(allgather, MPI_Allgather, 7, call_c)
RF_FORTRAN(allgatherv, MPI_Allgatherv, 8, call_c)
RF_FORTRAN(allreduce, MPI_Allreduce, 6, call_c)
RF_FORTRAN(alltoall, MPI_Alltoall, 7, call_c)
RF_FORTRAN(alltoallv, MPI_Alltoallv, 9, call_c)
RF_FORTRAN(alltoallw, MPI_Alltoallw, 9, call_alltoallw)
RF_FORTRAN(barrier, MPI_Barrier, 1, call_c)
RF_FORTRAN(bcast, MPI_Bcast, 5, call_c)
RF_FORTRAN(exscan, MPI_Exscan, 6, call_c)
RF_FORTRAN(gather, MPI_Gather, 8, call_c)
RF_FORTRAN(gatherv, MPI_Gatherv, 9, call_c)
RF_FORTRAN(reduce, MPI_Reduce, 7, call_c)
RF_FORTRAN(reduce_scatter, MPI_Reduce_scatter, 6, call_c)
RF_FORTRAN(reduce_scatter_block, MPI_Reduce_scatter_block, 6, call_c)
RF_FORTRAN(scan, MPI_Scan, 6, call_c)
RF_FORTRAN(scatter, MPI_Scatter, 8, call_c)
RF_FORTRAN(scatterv, MPI_Scatterv, 9, call_c)

RF_EXPORT void mpi_comm_free_(MPI_Fint* comm, MPI_Fint* error) { free_comm(comm, error); }
RF_EXPORT void ompi_comm_free_f(MPI_Fint* comm, MPI_Fint* error) { free_comm(comm, error); }
RF_EXPORT void mpi_finalize_(MPI_Fint* error) { set_error(error, MPI_Finalize()); }
RF_EXPORT void ompi_finalize_f(MPI_Fint* error) { mpi_finalize_(error); }
// NOLINTEND(bugprone-macro-parentheses,*-naming)

#endif

}  // namespace rf::mpi
