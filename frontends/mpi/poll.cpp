#include "poll.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <chrono>
#include <tuple>

#include "failure.hpp"

namespace rf::mpi {

Poll::Poll(MPI_Comm host, const Values& own) : values_(std::make_unique<Values>(own)) {
  check_host(PMPI_Iallreduce(MPI_IN_PLACE, values_->data(), std::tuple_size_v<Values>, MPI_INT64_T,
                             MPI_MAX, host, &request_));
}

Poll::~Poll() {
  // A collective cannot be cancelled, so the host keeps its buffer.
  if (request_ != MPI_REQUEST_NULL) std::ignore = values_.release();
}

bool Poll::has_ended() {
  int is_done = 0;
  check_host(PMPI_Test(&request_, &is_done, MPI_STATUS_IGNORE));
  return is_done != 0;
}

Poll::Values Poll::await(double seconds) {
  const auto start = std::chrono::steady_clock::now();
  for (; !has_ended(); sched_yield()) {
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    if (seconds > 0 && waited.count() > seconds) {
      throw Failure(MPI_ERR_OTHER, fmt::format("timed out after {} s waiting for all ranks to make "
                                               "the communicator's first call",
                                               seconds));
    }
  }
  return *values_;
}

}  // namespace rf::mpi
