// Devices, contexts and errors.
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "simulator.hpp"

namespace rf::simulator {
namespace {

// The device plus one, or 0 for no context.
thread_local intptr_t context = 0;
std::array<std::array<std::atomic<bool>, kDevices>, kDevices> peer_access;

int get_context(void** out) {
  *out = reinterpret_cast<void*>(context);
  return 0;
}

int get_stream_context(void* stream, void** out) {
  *out = reinterpret_cast<void*>(intptr_t{device_of(static_cast<cudaStream_t>(stream))} + 1);
  return 0;
}

int set_context(void* wanted) {
  context = reinterpret_cast<intptr_t>(wanted);
  return 0;
}

}  // namespace

int current_device() { return context == 0 ? 0 : static_cast<int>(context) - 1; }

bool can_reach(int device, int owner) { return device == owner || peer_access[device][owner]; }

bool has_peers() { return std::getenv("SIMULATE_NO_PEERS") == nullptr; }

void fault(const char* what, const void* address) {
  std::fprintf(stderr, "simulated device %d: %s at %p\n", current_device(), what, address);
  std::abort();
}

}  // namespace rf::simulator

namespace simulator = rf::simulator;

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "the simulator refuses that";
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                             unsigned /*version*/, unsigned long long /*flags*/,
                                             void* /*status*/) {
  const std::string_view wanted = name;
  *function = nullptr;
  if (wanted == "cuCtxGetCurrent") *function = reinterpret_cast<void*>(simulator::get_context);
  if (wanted == "cuCtxSetCurrent") *function = reinterpret_cast<void*>(simulator::set_context);
  if (wanted == "cuStreamGetCtx")
    *function = reinterpret_cast<void*>(simulator::get_stream_context);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = simulator::kDevices;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = simulator::current_device();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= simulator::kDevices) return cudaErrorInvalidDevice;
  simulator::context = device + 1;
  return cudaSuccess;
}

// So few that small tensors make the threads loop.
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr /*attribute*/, int /*device*/) {
  *value = 1;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest) {
  *lowest = *highest = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int device, unsigned /*flags*/) {
  if (!simulator::has_peers()) return cudaErrorPeerAccessUnsupported;
  const bool had_access =
      simulator::peer_access[simulator::current_device()][device].exchange(true);
  return had_access ? cudaErrorPeerAccessAlreadyEnabled : cudaSuccess;
}
