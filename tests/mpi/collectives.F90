! Every collective from Fortran, on 3 ranks. HEADER, MODULE or MODULE_F08 chooses the binding.
#if defined(MODULE_F08)
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
#define EXPECT(condition) if (.not. all([condition])) error stop __LINE__

module binding
#if defined(MODULE_F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#else
  include 'mpif.h'
#endif
contains
#if defined(MODULE_F08)
  subroutine keep_left(left_address, right_address, count, datatype)
    use, intrinsic :: iso_c_binding
    type(c_ptr), value :: left_address, right_address
    integer, pointer :: left(:), right(:)
#else
  subroutine keep_left(left, right, count, datatype)
    integer :: left(*), right(*)
#endif
    integer :: count
    HANDLE(MPI_Datatype) :: datatype
#if defined(MODULE_F08)
    call c_f_pointer(left_address, left, [count])
    call c_f_pointer(right_address, right, [count])
#endif
    if (datatype /= MPI_INTEGER) error stop __LINE__
    right(1:count) = left(1:count)
  end subroutine
end module

program collectives
  use binding
  implicit none
  integer, parameter :: ranks(3) = [0, 1, 2], ones(3) = 1, reversed(3) = [2, 1, 0]
  integer :: rank, e, one, three(3), sent(3)
  integer, volatile :: anywhere
  integer(MPI_ADDRESS_KIND) :: address(1)
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Datatype) :: int, ints(3), absolute
  HANDLE(MPI_Op) :: op

  call MPI_Init(e)
  comm = MPI_COMM_WORLD
  int = MPI_INTEGER
  ints = int
  call MPI_Comm_rank(comm, rank, e)
  sent = 10 * rank + ranks

  e = -1
  call MPI_Barrier(comm, e)
  EXPECT(e == MPI_SUCCESS)
  one = rank
  call MPI_Bcast(one, 1, int, 2, comm, e)
  EXPECT(one == 2)
  call MPI_Gather(rank, 1, int, three, 1, int, 1, comm, e)
  EXPECT(rank /= 1 .or. three == ranks)
  call MPI_Gatherv(rank, 1, int, three, ones, reversed, int, 1, comm, e)
  EXPECT(rank /= 1 .or. three == reversed)
  call MPI_Scatter(sent, 1, int, one, 1, int, 1, comm, e)
  EXPECT(one == 10 + rank)
  call MPI_Scatterv(sent, ones, reversed, int, one, 1, int, 2, comm, e)
  EXPECT(one == 22 - rank)
  call MPI_Allgather(rank, 1, int, three, 1, int, comm, e)
  EXPECT(three == ranks)
  call MPI_Allgatherv(rank, 1, int, three, ones, reversed, int, comm, e)
  EXPECT(three == reversed)
  call MPI_Alltoall(sent, 1, int, three, 1, int, comm, e)
  EXPECT(three == 10 * ranks + rank)
  call MPI_Alltoallv(sent, ones, ranks, int, three, ones, reversed, int, comm, e)
  EXPECT(three == 10 * reversed + rank)
  call MPI_Alltoallw(sent, ones, 4 * reversed, ints, three, ones, 4 * ranks, ints, comm, e)
  EXPECT(three == 10 * ranks + 2 - rank)
  call MPI_Reduce(sent, three, 3, int, MPI_MAX, 1, comm, e)
  EXPECT(rank /= 1 .or. three == 20 + ranks)
  call MPI_Allreduce(sent, three, 3, int, MPI_SUM, comm, e)
  EXPECT(three == 30 + 3 * ranks)
  call MPI_Scan(rank + 1, one, 1, int, MPI_SUM, comm, e)
  EXPECT(one == (rank + 1) * (rank + 2) / 2)
  call MPI_Exscan(rank + 1, one, 1, int, MPI_SUM, comm, e)
  EXPECT(rank == 0 .or. one == rank * (rank + 1) / 2)
  call MPI_Reduce_scatter(sent, one, ones, int, MPI_SUM, comm, e)
  EXPECT(one == 30 + 3 * rank)
  call MPI_Reduce_scatter_block(sent, one, 1, int, MPI_MIN, comm, e)
  EXPECT(one == rank)

  one = rank
  call MPI_Allreduce(MPI_IN_PLACE, one, 1, int, MPI_SUM, comm, e)
  EXPECT(one == 3)

  call MPI_Op_create(keep_left, .false., op, e)
  call MPI_Allreduce(sent, three, 3, int, op, comm, e)
  EXPECT(three == ranks)

  anywhere = rank
  call MPI_Get_address(anywhere, address(1), e)
  call MPI_Type_create_hindexed(1, [1], address, int, absolute, e)
  call MPI_Type_commit(absolute, e)
  call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, comm, e)
  EXPECT(anywhere == 1)

#if defined(MODULE_F08)
  call MPI_Finalize()
#else
  call MPI_Finalize(e)
#endif
end program
