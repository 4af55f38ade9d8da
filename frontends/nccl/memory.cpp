#include "memory.hpp"

#include <dlfcn.h>

#include <cstdint>

#include "boundary.hpp"

namespace rf::nccl {
namespace {

// From the ABI of the CUDA driver.
using GetPointerAttribute = int (*)(void* value, int attribute, unsigned long long pointer);
constexpr int kMemoryTypeAttribute = 2;
constexpr unsigned kDeviceMemory = 2;

std::atomic<GetPointerAttribute> get_pointer_attribute = nullptr;

void look_for_driver() {
  // The handle stays open, so that the function stays valid.
  if (void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) {
    get_pointer_attribute =
        reinterpret_cast<GetPointerAttribute>(dlsym(driver, "cuPointerGetAttribute"));
  }
}

}  // namespace

void MemoryCheck::require_host(const void* pointer, const char* name, cudaStream_t stream) {
  if (pointer == nullptr) return;
  std::atomic<bool>& has_looked = stream == nullptr ? has_looked_ : has_looked_with_stream_;
  if (!has_looked) {
    look_for_driver();
    has_looked = true;
  }
  const GetPointerAttribute get = get_pointer_attribute;
  unsigned type = 0;
  // The driver returns an error for ordinary memory.
  if (get != nullptr &&
      get(&type, kMemoryTypeAttribute, reinterpret_cast<uintptr_t>(pointer)) == 0 &&
      type == kDeviceMemory) {
    throw_invalid(std::string(name) +
                  " is CUDA device or managed memory; rankfold serves NCCL on host memory only");
  }
}

}  // namespace rf::nccl
