// The functions for buffers and for ops that a program makes.
#include <cstring>

#include "call.hpp"
#include "driver.hpp"

namespace rf::nccl {
namespace {

void* allocate(size_t bytes) {
  if (driver::is_started()) return driver::allocate(bytes);
  void* memory = nullptr;
  check(rf_mem_alloc(bytes, nullptr, &memory));
  return memory;
}

void release(void* memory) {
  const driver::Location location = driver::locate(memory);
  if (location.kind == driver::Location::kDevice) {
    const driver::Visit visit(location.device);
    driver::release(memory);
  } else {
    check(rf_mem_free(memory));
  }
}

// rankfold has nothing to prepare for a buffer, so a registration is only a handle.
template <typename Handle>
void register_buffer(ncclComm_t comm, const void* buffer, size_t bytes, Handle* handle) {
  require(handle, "the place for the handle") = nullptr;
  Communicator& self = Communicator::from_handle(comm);
  if (buffer == nullptr && bytes != 0) throw_invalid("the buffer is NULL, but its size is not 0");
  *handle = reinterpret_cast<Handle>(self.add_registration());
}

void deregister_buffer(ncclComm_t comm, const void* handle) {
  Communicator::from_handle(comm).remove_registration(reinterpret_cast<uintptr_t>(handle));
}

int create_premul(Communicator& comm, const void* scalar, int datatype, int residence) {
  PreMul premul{to_dtype(datatype)};
  check_range("residence", residence, ncclScalarDevice, ncclScalarHostImmediate);
  if (scalar == nullptr) throw_invalid("scalar is NULL");
  if (residence == ncclScalarDevice) {
    premul.late_scalar = scalar;
  } else {
    std::memcpy(premul.value.data(), scalar, rf_dtype_size(premul.dtype));
  }
  return comm.add_op(premul);
}

}  // namespace
}  // namespace rf::nccl

ncclResult_t ncclMemAlloc(void** memory, size_t bytes) {
  return rf::nccl::guard(__func__, nullptr, [&] {
    rf::nccl::require(memory, "ptr") = nullptr;
    *memory = rf::nccl::allocate(bytes);
  });
}
RF_NCCL_PROFILING_NAME(ncclMemAlloc);

ncclResult_t ncclMemFree(void* memory) {
  return rf::nccl::guard(__func__, nullptr, [&] { rf::nccl::release(memory); });
}
RF_NCCL_PROFILING_NAME(ncclMemFree);

ncclResult_t ncclCommRegister(ncclComm_t comm, void* buffer, size_t bytes, void** handle) {
  return rf::nccl::guard(__func__, comm,
                         [&] { rf::nccl::register_buffer(comm, buffer, bytes, handle); });
}
RF_NCCL_PROFILING_NAME(ncclCommRegister);

ncclResult_t ncclCommDeregister(ncclComm_t comm, void* handle) {
  return rf::nccl::guard(__func__, comm, [&] { rf::nccl::deregister_buffer(comm, handle); });
}
RF_NCCL_PROFILING_NAME(ncclCommDeregister);

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void* buffer, size_t bytes,
                                    ncclWindow_t* window, int /*flags*/) {
  return rf::nccl::guard(__func__, comm,
                         [&] { rf::nccl::register_buffer(comm, buffer, bytes, window); });
}
RF_NCCL_PROFILING_NAME(ncclCommWindowRegister);

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t window) {
  return rf::nccl::guard(__func__, comm, [&] { rf::nccl::deregister_buffer(comm, window); });
}
RF_NCCL_PROFILING_NAME(ncclCommWindowDeregister);

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t* op, void* scalar, ncclDataType_t datatype,
                                      ncclScalarResidence_t residence, ncclComm_t comm) {
  return rf::nccl::guard(__func__, comm, [&] {
    ncclRedOp_t& out = rf::nccl::require(op, "op");
    out = static_cast<ncclRedOp_t>(
        rf::nccl::create_premul(rf::nccl::Communicator::from_handle(comm), scalar,
                                rf::nccl::number_in(datatype), rf::nccl::number_in(residence)));
  });
}
RF_NCCL_PROFILING_NAME(ncclRedOpCreatePreMulSum);

ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm) {
  return rf::nccl::guard(__func__, comm, [&] {
    rf::nccl::Communicator::from_handle(comm).remove_op(rf::nccl::number_in(op));
  });
}
RF_NCCL_PROFILING_NAME(ncclRedOpDestroy);
