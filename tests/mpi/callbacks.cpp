// Correct programs whose attribute callbacks communicate.
#include "program.hpp"

namespace rf::test {
namespace {

void set_callback(MPI_Comm comm, MPI_Comm_delete_attr_function* callback) {
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, nullptr);
  MPI_Comm_set_attr(comm, key, nullptr);
  MPI_Comm_free_keyval(&key);
}

int count_ranks(MPI_Comm comm, int /*key*/, void* /*value*/, void* /*state*/) {
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, comm);
  EXPECT(ranks == size_of());
  return MPI_SUCCESS;
}

}  // namespace

// One callback is older than rankfold's own attribute, and one is newer.
SCENARIO(sums_while_freeing) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  set_callback(comm, count_ranks);
  MPI_Barrier(comm);
  set_callback(comm, count_ranks);
  MPI_Comm_free(&comm);
}

SCENARIO(send_while_finalizing) {
  if (rank_in() == 0) MPI_Recv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank_in() != 1) return;
  set_callback(MPI_COMM_SELF, [](MPI_Comm, int, void*, void*) {
    return MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  });
}

}  // namespace rf::test
