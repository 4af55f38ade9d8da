// The C ABI of shared buffers, and of kinds of memory.
#include <rankfold/rankfold.h>

#include <tuple>

#include "base/options.hpp"
#include "capi/boundary.hpp"
#include "device/loader.hpp"
#include "os/shared_heap.hpp"

using rf::capi::require;
using rf::capi::to_status;

rf_status rf_memory_check(rf_memory memory) {
  return to_status(__func__, [&] {
    rf::device::check_memory(memory, "memory");
    if (memory == RF_MEMORY_CUDA) std::ignore = rf::device::runtime();
  });
}

rf_status rf_mem_alloc(size_t bytes, const rf_mem_options* options, void** out_memory) {
  return to_status(__func__, [&] {
    require(out_memory, "out_memory") = nullptr;
    std::ignore = rf::read_options(options);
    if (bytes != 0) *out_memory = rf::os::allocate_shared(bytes);
  });
}

rf_status rf_mem_free(void* memory) {
  return to_status(__func__, [&] {
    if (memory != nullptr) rf::os::free_shared(memory);
  });
}
