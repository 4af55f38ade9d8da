#include "driver.hpp"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstdint>
#include <cstring>

#include "boundary.hpp"

namespace rf::nccl::driver {
namespace {

// From the ABI of the CUDA driver, whose functions return 0 for success.
using Address = unsigned long long;
constexpr int kMemoryTypeAttribute = 2;
constexpr int kIsManagedAttribute = 8;
constexpr int kDeviceAttribute = 9;
constexpr int kHostMemory = 1;

struct Functions {
  explicit Functions(void* library) {
    const auto find = [&]<typename Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(dlsym(library, name));
      is_complete = is_complete && function != nullptr;
    };
    find(describe_error, "cuGetErrorString");
    find(get_attribute, "cuPointerGetAttribute");
    find(get_context, "cuCtxGetCurrent");
    find(set_context, "cuCtxSetCurrent");
    find(get_device, "cuCtxGetDevice");
    find(find_device, "cuDeviceGet");
    find(retain_context, "cuDevicePrimaryCtxRetain");
    find(release_context, "cuDevicePrimaryCtxRelease_v2");
    find(allocate, "cuMemAlloc_v2");
    find(release, "cuMemFree_v2");
    find(copy_to_host, "cuMemcpyDtoHAsync_v2");
    find(is_capturing, "cuStreamIsCapturing");
    find(synchronize, "cuStreamSynchronize");
  }

  bool is_complete = true;
  int (*describe_error)(int result, const char** text) = nullptr;
  int (*get_attribute)(void* value, int attribute, Address pointer) = nullptr;
  int (*get_context)(void** context) = nullptr;
  int (*set_context)(void* context) = nullptr;
  int (*get_device)(int* device) = nullptr;
  int (*find_device)(int* handle, int device) = nullptr;
  int (*retain_context)(void** context, int handle) = nullptr;
  int (*release_context)(int handle) = nullptr;
  int (*allocate)(Address* memory, size_t bytes) = nullptr;
  int (*release)(Address memory) = nullptr;
  int (*copy_to_host)(void* to, Address from, size_t bytes, cudaStream_t stream) = nullptr;
  int (*is_capturing)(cudaStream_t stream, int* status) = nullptr;
  int (*synchronize)(cudaStream_t stream) = nullptr;
};

// Null until the driver is found.
std::atomic<const Functions*> found = nullptr;

uint64_t count_loads() {
  uint64_t loads = 0;
  const auto read_first = [](dl_phdr_info* info, size_t /*size*/, void* out) {
    *static_cast<uint64_t*>(out) = info->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(read_first, &loads);
  return loads;
}

// Looking is slow, so it is repeated only once the program has loaded another library.
const Functions* look() {
  static std::atomic<uint64_t> loads_seen = 0;
  if (found != nullptr) return found;
  const uint64_t loads = count_loads();
  if (loads == loads_seen) return found;
  // The handle stays open, so that the functions stay valid.
  if (void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) {
    static const Functions functions(library);
    if (functions.is_complete) found = &functions;
  }
  loads_seen = loads;
  return found;
}

const Functions& cuda() { return *found; }

Address address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

void require_success(int result, const char* action) {
  if (result == 0) return;
  const char* cause = nullptr;
  cuda().describe_error(result, &cause);
  throw Failure(ncclUnhandledCudaError, std::string("CUDA cannot ") + action + ": " +
                                            (cause != nullptr ? cause : "unknown error"));
}

}  // namespace

bool is_started() {
  void* context = nullptr;
  return look() != nullptr && cuda().get_context(&context) == 0;
}

Location locate(const void* pointer) {
  if (look() == nullptr) return {};
  // The driver returns an error for ordinary memory.
  const auto ask = [&](int attribute) {
    int value = 0;
    return cuda().get_attribute(&value, attribute, address_of(pointer)) == 0 ? value : 0;
  };
  const int type = ask(kMemoryTypeAttribute);
  if (type == 0) return {};
  if (ask(kIsManagedAttribute) != 0) return {Location::kManaged};
  if (type == kHostMemory) return {Location::kPinned};
  return {Location::kDevice, ask(kDeviceAttribute)};
}

int current_device() {
  int device = 0;
  return look() != nullptr && cuda().get_device(&device) == 0 ? device : 0;
}

Visit::Visit(int device) noexcept {
  int current = 0;
  if (cuda().get_device(&current) == 0 && current == device) return;
  void* context = nullptr;
  has_entered_ = cuda().get_context(&previous_) == 0 && cuda().find_device(&handle_, device) == 0 &&
                 cuda().retain_context(&context, handle_) == 0;
  if (has_entered_) cuda().set_context(context);
}

Visit::~Visit() {
  if (!has_entered_) return;
  cuda().set_context(previous_);
  cuda().release_context(handle_);
}

void* allocate(size_t bytes) {
  if (bytes == 0) return nullptr;
  void* context = nullptr;
  require_success(cuda().get_context(&context), "find the current device");
  if (context == nullptr) {
    // For good, since the memory lasts only as long as its context.
    int handle = 0;
    require_success(cuda().find_device(&handle, 0), "find device 0");
    require_success(cuda().retain_context(&context, handle), "start device 0");
    require_success(cuda().set_context(context), "use device 0");
  }
  Address memory = 0;
  require_success(cuda().allocate(&memory, bytes), "allocate device memory");
  return reinterpret_cast<void*>(memory);
}

void release(void* memory) {
  require_success(cuda().release(address_of(memory)), "free device memory");
}

void read_after(cudaStream_t stream, void* to, const void* from, size_t bytes) {
  // Waiting would spoil the capture.
  int capture = 0;
  require_success(cuda().is_capturing(stream, &capture), "use the stream");
  if (capture != 0) {
    throw Failure(ncclInvalidUsage, "stream is being captured, but a graph cannot hold this call");
  }
  const bool needs_device = locate(from).needs_device();
  if (needs_device) {
    require_success(cuda().copy_to_host(to, address_of(from), bytes, stream), "copy to the host");
  }
  require_success(cuda().synchronize(stream), "finish the work of the stream");
  if (!needs_device) std::memcpy(to, from, bytes);
}

}  // namespace rf::nccl::driver
