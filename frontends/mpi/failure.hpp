// Errors, on their way to a communicator's error handler.
#pragma once

#include <mpi.h>
#include <rankfold/rankfold.h>

#include <stdexcept>
#include <string>

namespace rf::mpi {

class Failure : public std::runtime_error {
 public:
  Failure(int error_class, const std::string& message)
      : std::runtime_error(message), error_class_(error_class) {}

  // From this thread's last failed call of rankfold.
  [[nodiscard]] static Failure from_status(rf_status status);

  [[nodiscard]] int error_class() const { return error_class_; }

 private:
  int error_class_;
};

inline void check(rf_status status) {
  if (status != RF_OK) throw Failure::from_status(status);
}

[[noreturn]] void throw_host_error(int code);

inline void check_host(int code) {
  if (code != MPI_SUCCESS) throw_host_error(code);
}

// Hands the exception being handled to comm's error handler, and gives the code to return.
int report_current_exception(MPI_Comm comm, const char* function);

}  // namespace rf::mpi
