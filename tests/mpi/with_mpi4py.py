"""One rank of an mpi4py program: buffers, pickled objects, an op in Python, and an error."""

from array import array

from mpi4py import MPI

comm = MPI.COMM_WORLD
rank, ranks = comm.rank, range(comm.size)

values = array("d", [rank, 1])
comm.Allreduce(MPI.IN_PLACE, values)
assert list(values) == [sum(ranks), comm.size]

assert comm.bcast({"from": rank}, root=1) == {"from": 1}
assert comm.allgather("x" * rank) == ["x" * other for other in ranks]
assert comm.gather([rank] * rank) == ([[other] * other for other in ranks] if rank == 0 else None)
assert comm.scatter([str(other) for other in ranks], root=2) == str(rank)
assert comm.alltoall([(rank, other) for other in ranks]) == [(other, rank) for other in ranks]


def append_digit(left, right, datatype):
    memoryview(right).cast("i")[0] += 10 * memoryview(left).cast("i")[0]


digits = array("i", [rank + 1])
comm.Scan(MPI.IN_PLACE, digits, MPI.Op.Create(append_digit, commute=False))
assert digits[0] == [1, 12, 123][rank]

copy = comm.Dup()
try:
    copy.Allreduce(MPI.IN_PLACE, array("f", [0] * (rank + 1)))
except MPI.Exception as error:
    assert "rankfold: MPI_Allreduce: call 1" in str(error), error
else:
    raise AssertionError("the counts differed")
comm.Barrier()
copy.Free()
