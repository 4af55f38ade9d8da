// Device memory is a shared mapping, at an address with a bit set that no host can follow.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "cuda/launch.hpp"
#include "simulator.hpp"

namespace rf::simulator {
namespace {

constexpr uintptr_t kDeviceBit = uintptr_t{1} << 55;
constexpr int kPinned = -1;
// Fresh memory holds this, so that nothing can count on zeros.
constexpr int kGarbage = 0xA5;

struct Allocation {
  [[nodiscard]] bool holds(uintptr_t address, size_t size) const {
    return address >= start && address + size <= start + bytes;
  }

  uintptr_t start = 0;
  size_t bytes = 0;
  int device = kPinned;
  int file = -1;
};

struct IpcHandle {
  pid_t process;
  Allocation allocation;
};

struct Allocations {
  std::mutex mutex;
  std::map<uintptr_t, Allocation, std::greater<>> by_start;
  std::atomic<uint64_t> releases = 0;
};

Allocations& allocations() {
  static auto& all = *new Allocations();
  return all;
}

// Its size is 0 if there is none.
Allocation find(const void* address, size_t bytes) {
  const auto place = reinterpret_cast<uintptr_t>(address);
  const std::scoped_lock lock(allocations().mutex);
  const auto found = allocations().by_start.lower_bound(place);
  const bool is_held = found != allocations().by_start.end() && found->second.holds(place, bytes);
  return is_held ? found->second : Allocation();
}

void* without_bit(const void* address) {
  return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address) & ~kDeviceBit);
}

cudaError_t map(void** memory, size_t bytes, int device, int file) {
  void* const mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) {
    close(file);
    return cudaErrorMemoryAllocation;
  }
  const uintptr_t start =
      reinterpret_cast<uintptr_t>(mapped) | (device == kPinned ? 0 : kDeviceBit);
  const std::scoped_lock lock(allocations().mutex);
  allocations().by_start[start] = {start, bytes, device, file};
  *memory = reinterpret_cast<void*>(start);
  return cudaSuccess;
}

cudaError_t allocate(void** memory, size_t bytes, int device) {
  *memory = nullptr;
  if (bytes == 0) return cudaSuccess;
  const int file = memfd_create("simulated-device", MFD_CLOEXEC);
  const cudaError_t result = ftruncate(file, static_cast<off_t>(bytes)) == 0
                                 ? map(memory, bytes, device, file)
                                 : cudaErrorMemoryAllocation;
  if (result == cudaSuccess)
    std::memset(without_bit(*memory), kGarbage, std::min<size_t>(bytes, 1 << 16));
  return result;
}

cudaError_t release(void* memory) {
  if (memory == nullptr) return cudaSuccess;
  std::unique_lock lock(allocations().mutex);
  const auto found = allocations().by_start.extract(reinterpret_cast<uintptr_t>(memory));
  if (!found) return cudaErrorInvalidValue;
  ++allocations().releases;
  munmap(without_bit(memory), found.mapped().bytes);
  close(found.mapped().file);
  return cudaSuccess;
}

}  // namespace

void* to_host(const void* address, size_t bytes) {
  if (without_bit(address) != address && find(address, bytes).bytes == 0) {
    fault("a copy leaves its allocation", address);
  }
  return without_bit(address);
}

}  // namespace rf::simulator

namespace simulator = rf::simulator;

void* rf::cuda::simulate_access(const void* address, size_t bytes, size_t alignment) {
  struct Recent {
    std::array<simulator::Allocation, 8> allocations;
    size_t next = 0;
    uint64_t releases = 0;
  };
  thread_local Recent own;
  Recent& recent = own;
  const auto place = reinterpret_cast<uintptr_t>(address);
  if ((place & (alignment - 1)) != 0) simulator::fault("a misaligned access", address);
  const uint64_t releases = simulator::allocations().releases.load(std::memory_order_relaxed);
  if (recent.releases != releases) recent = {{}, 0, releases};
  for (const simulator::Allocation& allocation : recent.allocations) {
    if (allocation.holds(place, bytes)) return simulator::without_bit(address);
  }
  const simulator::Allocation found = simulator::find(address, bytes);
  if (found.bytes == 0) simulator::fault("an access outside any allocation", address);
  if (found.device != simulator::kPinned &&
      !simulator::can_reach(simulator::current_device(), found.device)) {
    simulator::fault("an access to another device", address);
  }
  recent.allocations[recent.next++ % recent.allocations.size()] = found;
  return simulator::without_bit(address);
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return simulator::allocate(memory, bytes, simulator::current_device());
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned /*flags*/) {
  return simulator::allocate(memory, bytes, simulator::kPinned);
}

// Unlike CUDA's, these do not wait for the device, so any later use of the memory shows.
cudaError_t cudaFree(void* memory) { return simulator::release(memory); }
cudaError_t cudaFreeHost(void* memory) { return simulator::release(memory); }

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* /*properties*/) {
  *pool = nullptr;
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*attribute*/,
                                    void* /*value*/) {
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t /*pool*/,
                                    cudaStream_t /*stream*/) {
  return cudaMalloc(memory, bytes);
}

// A graph keeps its memory for every launch.
cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  if (simulator::is_capturing(stream)) return cudaSuccess;
  return simulator::enqueue(stream, [memory] { simulator::release(memory); });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* facts, const void* memory) {
  const simulator::Allocation found = simulator::find(memory, 1);
  *facts = {found.device == simulator::kPinned ? cudaMemoryTypeHost : cudaMemoryTypeDevice,
            found.device};
  if (found.bytes == 0) facts->type = cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* memory) {
  simulator::IpcHandle own;
  std::memset(static_cast<void*>(&own), 0, sizeof own);
  own.process = getpid();
  own.allocation = simulator::find(memory, 1);
  *handle = {};
  std::memcpy(handle, &own, sizeof own);
  return own.allocation.bytes != 0 ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaIpcOpenMemHandle(void** memory, cudaIpcMemHandle_t handle, unsigned /*flags*/) {
  simulator::IpcHandle given;
  std::memcpy(static_cast<void*>(&given), &handle, sizeof given);
  if (given.process == getpid() || !simulator::has_peers()) return cudaErrorInvalidValue;
  const std::string path =
      "/proc/" + std::to_string(given.process) + "/fd/" + std::to_string(given.allocation.file);
  return simulator::map(memory, given.allocation.bytes, simulator::current_device(),
                        open(path.c_str(), O_RDWR | O_CLOEXEC));
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return simulator::enqueue(stream, [=] {
    const auto one = reinterpret_cast<uintptr_t>(to);
    const auto two = reinterpret_cast<uintptr_t>(from);
    if (std::max(one, two) - std::min(one, two) < bytes)
      simulator::fault("a copy overlaps itself", to);
    if (bytes != 0)
      std::memcpy(simulator::to_host(to, bytes), simulator::to_host(from, bytes), bytes);
  });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  const cudaError_t result = cudaMemcpyAsync(to, from, bytes, kind, nullptr);
  return result != cudaSuccess ? result : cudaStreamSynchronize(nullptr);
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  return simulator::enqueue(stream,
                            [=] { std::memset(simulator::to_host(memory, bytes), value, bytes); });
}
