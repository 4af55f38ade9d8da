// Stands in for libcuda.so.1, over the simulated runtime.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

using Address = unsigned long long;

void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }

template <typename Argument>
int call_entry_point(const char* name, Argument argument) {
  void* function = nullptr;
  cudaGetDriverEntryPointByVersion(name, &function, 0, cudaEnableDefault, nullptr);
  return reinterpret_cast<int (*)(Argument)>(function)(argument);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

int cuGetErrorString(int result, const char** text) {
  *text = cudaGetErrorString(static_cast<cudaError_t>(result));
  return 0;
}

int cuPointerGetAttribute(void* value, int attribute, Address pointer) {
  constexpr int kMemoryType = 2;
  constexpr int kDeviceOrdinal = 9;
  cudaPointerAttributes facts{};
  cudaPointerGetAttributes(&facts, pointer_to(pointer));
  if (facts.type == cudaMemoryTypeUnregistered) return cudaErrorInvalidValue;
  int& out = *static_cast<int*>(value);
  out = attribute == kMemoryType ? facts.type : 0;
  if (attribute == kDeviceOrdinal) out = facts.device;
  return 0;
}

int cuCtxGetCurrent(void** context) { return call_entry_point("cuCtxGetCurrent", context); }

int cuCtxSetCurrent(void* context) { return call_entry_point("cuCtxSetCurrent", context); }

int cuCtxGetDevice(int* device) {
  constexpr int kInvalidContext = 201;
  void* context = nullptr;
  cuCtxGetCurrent(&context);
  return context == nullptr ? kInvalidContext : cudaGetDevice(device);
}

int cuDeviceGet(int* handle, int device) {
  int count = 0;
  cudaGetDeviceCount(&count);
  *handle = device;
  return device < count ? cudaSuccess : cudaErrorInvalidDevice;
}

int cuDevicePrimaryCtxRetain(void** context, int handle) {
  void* previous = nullptr;
  cuCtxGetCurrent(&previous);
  cudaSetDevice(handle);
  cuCtxGetCurrent(context);
  return cuCtxSetCurrent(previous);
}

int cuDevicePrimaryCtxRelease_v2(int /*handle*/) { return 0; }

int cuMemAlloc_v2(Address* address, size_t bytes) {
  int device = 0;
  if (const int result = cuCtxGetDevice(&device); result != 0) return result;
  void* memory = nullptr;
  const cudaError_t result = cudaMalloc(&memory, bytes);
  *address = reinterpret_cast<uintptr_t>(memory);
  return result;
}

int cuMemFree_v2(Address address) { return cudaFree(pointer_to(address)); }

int cuMemcpyDtoHAsync_v2(void* to, Address from, size_t bytes, cudaStream_t stream) {
  return cudaMemcpyAsync(to, pointer_to(from), bytes, cudaMemcpyDefault, stream);
}

int cuStreamIsCapturing(cudaStream_t stream, int* out) {
  cudaStreamCaptureStatus status{};
  const cudaError_t result = cudaStreamIsCapturing(stream, &status);
  *out = status;
  return result;
}

int cuStreamSynchronize(cudaStream_t stream) { return cudaStreamSynchronize(stream); }
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
