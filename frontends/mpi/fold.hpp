// An MPI op on an MPI type, as a reduction of rankfold's. Where that has no kernel, the host
// applies the op, but still in rankfold's order.
#pragma once

#include <exception>
#include <memory>

#include "datatype.hpp"

namespace rf::mpi {

class Fold {
 public:
  Fold(MPI_Datatype type, MPI_Op op);
  Fold(const Fold&) = delete;
  Fold& operator=(const Fold&) = delete;

  [[nodiscard]] bool is_possible() const { return op_ != 0; }
  // Then ranks may differ in what they call an element.
  [[nodiscard]] bool is_user_defined() const { return is_user_defined_; }

  // By which to describe the buffers.
  [[nodiscard]] const Datatype& type() const { return type_; }

  [[nodiscard]] rf_dtype dtype() const { return dtype_; }
  [[nodiscard]] rf_op op() const { return op_; }
  [[nodiscard]] size_t to_count(size_t bytes) const { return bytes / element_bytes_; }
  [[nodiscard]] const rf_call_options* options() const {
    return op_ == RF_USER ? &options_ : nullptr;
  }

  // After the call. rankfold takes no error from an op.
  void throw_any_failure() const;

 private:
  void leave_to_host(const Datatype& element);
  void apply(const std::byte* left, std::byte* right, int64_t count);

  Datatype type_;
  MPI_Op host_op_;
  bool is_user_defined_ = false;
  rf_dtype dtype_ = RF_BYTE;
  rf_op op_ = 0;
  size_t element_bytes_ = 1;

  rf_call_options options_;  // Set only for RF_USER.
  const Datatype* element_ = nullptr;
  std::unique_ptr<std::byte[]> room_;  // For operands that the host needs unpacked.
  std::exception_ptr failure_;
};

}  // namespace rf::mpi
