// MPI_Finalize. What attribute callbacks call within it goes to the host, on all ranks alike.
#include <mutex>

#include "call.hpp"

namespace rf::mpi {
namespace {

// Other ranks may be waiting in their first collective, so this one tells them that it leaves. They
// may also be waiting for a message from one of its callbacks on MPI_COMM_SELF, so it hears their
// answer only after those.
std::function<void()> hear_answer;
bool has_last_callback = false;
int first_error = MPI_SUCCESS;

template <typename Action>
void record_any_error(const Action& action) {
  try {
    action();
  } catch (const std::exception&) {
    const int code = report_current_exception(MPI_COMM_WORLD, "MPI_Finalize");
    if (first_error == MPI_SUCCESS) first_error = code;
  }
}

// Callbacks run in the reverse order of their attributes, so this goes before the program's first.
void set_last_callback() {
  const auto callback = [](MPI_Comm, int, void*, void*) {
    if (hear_answer) record_any_error(hear_answer);
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  if (PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, nullptr) != MPI_SUCCESS) {
    return;
  }
  has_last_callback = PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr) == MPI_SUCCESS;
  PMPI_Comm_free_keyval(&key);
}

}  // namespace

RF_EXPORT int MPI_Comm_set_attr(MPI_Comm comm, int key, void* value) {
  static std::once_flag once;
  if (comm == MPI_COMM_SELF) std::call_once(once, set_last_callback);
  return PMPI_Comm_set_attr(comm, key, value);
}

RF_EXPORT int MPI_Finalize() {
  record_any_error([] {
    if (!is_host_running()) return;
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0 && Function::is_counting) Function::print_all();
    first_error = Communicator::finalize_all();
    hear_answer = Communicator::announce_leaving();
    if (hear_answer && !has_last_callback) hear_answer();
  });
  leave_host();
  const int host_code = PMPI_Finalize();
  return first_error == MPI_SUCCESS ? host_code : first_error;
}

}  // namespace rf::mpi
