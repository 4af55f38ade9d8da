// Stands in for two GPUs. Each stream is a thread, so work really is asynchronous. The host cannot
// touch device memory, and kernels abort on any access that a device would not allow.
//
// SIMULATE_NO_PEERS=1 takes away peer access and IPC.
#pragma once

#include <cuda_runtime.h>

#include <functional>

namespace rf::simulator {

inline constexpr int kDevices = 2;

[[nodiscard]] int current_device();
[[nodiscard]] bool can_reach(int device, int owner);
[[nodiscard]] bool has_peers();
[[noreturn]] void fault(const char* what, const void* address);

// Throws nothing. It fails for a stream of another device.
[[nodiscard]] cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
[[nodiscard]] int device_of(cudaStream_t stream);
[[nodiscard]] bool is_capturing(cudaStream_t stream);

// Where the host finds those bytes, be they on a device or not.
[[nodiscard]] void* to_host(const void* address, size_t bytes);

}  // namespace rf::simulator
