// Finds the greatest of each of some numbers over a communicator's ranks, through the host. Unlike
// the host's blocking call it yields, can time out, and can run beside other work.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <memory>

namespace rf::mpi {

class Poll {
 public:
  using Values = std::array<int64_t, 8>;

  Poll(MPI_Comm host, const Values& own);
  Poll(const Poll&) = delete;
  Poll& operator=(const Poll&) = delete;
  ~Poll();

  [[nodiscard]] bool has_ended();
  // With 0 seconds it has no limit.
  [[nodiscard]] Values await(double seconds);

 private:
  std::unique_ptr<Values> values_;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

}  // namespace rf::mpi
