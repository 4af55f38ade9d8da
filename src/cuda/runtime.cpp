// The library's Runtime, in calls of CUDA's.
#include <map>
#include <mutex>

#include "cuda/launch.hpp"

namespace rf::cuda {
namespace {

using device::Event;

device::Raise raise_error = nullptr;

cudaStream_t as_stream(Stream stream) { return static_cast<cudaStream_t>(stream); }
cudaEvent_t as_event(Event event) { return static_cast<cudaEvent_t>(event); }

// Clears the error, which CUB's next check would otherwise take for its own.
bool succeeds(cudaError_t result) {
  if (result != cudaSuccess) cudaGetLastError();
  return result == cudaSuccess;
}

int device_of_thread() {
  int device = 0;
  require(cudaGetDevice(&device), "find the current device");
  return device;
}

// The default pool gives its memory back at every synchronisation, and is the program's to set.
cudaMemPool_t own_pool() {
  static std::mutex mutex;
  static auto& pools = *new std::map<int, cudaMemPool_t>();
  const std::scoped_lock lock(mutex);
  const int device = device_of_thread();
  if (pools[device] != nullptr) return pools[device];
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  require(cudaMemPoolCreate(&pool, &properties), "make a memory pool");
  uint64_t kept_bytes = uint64_t{256} << 20;
  succeeds(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
  // Or one stream's workspace could make it wait for another stream.
  int may_wait = 0;
  succeeds(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &may_wait));
  return pools[device] = pool;
}

class CudaRuntime final : public device::Runtime {
 public:
  // Gives the cause if CUDA cannot be used.
  const char* start() {
    int devices = 0;
    const cudaError_t result = cudaGetDeviceCount(&devices);
    if (!succeeds(result)) return cudaGetErrorString(result);
    if (devices == 0) return "there is no device";
    get_context_ = reinterpret_cast<int (*)(void**)>(find_in_driver("cuCtxGetCurrent"));
    set_context_ = reinterpret_cast<int (*)(void*)>(find_in_driver("cuCtxSetCurrent"));
    get_stream_context_ =
        reinterpret_cast<int (*)(Stream, void**)>(find_in_driver("cuStreamGetCtx"));
    if (get_context_ == nullptr || set_context_ == nullptr || get_stream_context_ == nullptr)
      return "the driver lacks contexts";
    return nullptr;
  }

  int owner_of(const void* memory) const override {
    cudaPointerAttributes facts{};
    // On a thread that has no context, the question alone would make one on device 0.
    void* context = nullptr;
    get_context_(&context);
    const bool is_known = succeeds(cudaPointerGetAttributes(&facts, memory));
    set_context_(context);
    if (!is_known || facts.type == cudaMemoryTypeUnregistered) return device::kNoDevice;
    return facts.type == cudaMemoryTypeDevice ? facts.device : device::kEveryDevice;
  }
  int device_of(Stream stream) const override {
    // The lowest handles name the default streams of the current device.
    constexpr uintptr_t kLastDefault = 2;
    void* own = nullptr;
    if (reinterpret_cast<uintptr_t>(stream) <= kLastDefault ||
        get_stream_context_(stream, &own) != 0) {
      return device_of_thread();
    }
    void* context = nullptr;
    get_context_(&context);
    set_context_(own);
    int device = 0;
    const cudaError_t result = cudaGetDevice(&device);
    set_context_(context);
    require(result, "find the device of a stream");
    return device;
  }

  // The context is restored, and not the device: setting one would make a context on it. The
  // relaxed mode keeps calls that wait or allocate from ending a capture that is under way
  // elsewhere.
  [[nodiscard]] device::Previous enter(int device) const override {
    void* context = nullptr;
    get_context_(&context);
    if (context == nullptr || device_of_thread() != device)
      require(cudaSetDevice(device), "use a device");
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    succeeds(cudaThreadExchangeStreamCaptureMode(&mode));
    return {context, mode};
  }
  void leave(device::Previous previous) const noexcept override {
    auto mode = static_cast<cudaStreamCaptureMode>(previous.capture_mode);
    succeeds(cudaThreadExchangeStreamCaptureMode(&mode));
    set_context_(previous.context);
  }

  [[nodiscard]] void* allocate(size_t bytes) const override {
    void* memory = nullptr;
    require(cudaMalloc(&memory, bytes), "allocate device memory");
    return memory;
  }
  [[nodiscard]] void* allocate_pinned(size_t bytes) const override {
    void* memory = nullptr;
    require(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped),
            "allocate pinned memory");
    return memory;
  }
  void* allocate_on(Stream stream, size_t bytes) const override {
    void* memory = nullptr;
    require(cudaMallocFromPoolAsync(&memory, bytes, own_pool(), as_stream(stream)),
            "allocate a workspace");
    return memory;
  }
  void free_on(Stream stream, void* memory) const noexcept override {
    succeeds(cudaFreeAsync(memory, as_stream(stream)));
  }
  void copy(Stream stream, void* to, const void* from, size_t bytes) const override {
    if (bytes == 0 || to == from) return;
    require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, as_stream(stream)), "copy");
  }

  [[nodiscard]] bool reach_peer(int device) const override {
    if (device == device_of_thread()) return true;
    const cudaError_t result = cudaDeviceEnablePeerAccess(device, 0);
    return succeeds(result) || result == cudaErrorPeerAccessAlreadyEnabled;
  }
  bool share(void* memory, device::SharedName& name) const override {
    cudaIpcMemHandle_t handle{};
    const bool is_shared = succeeds(cudaIpcGetMemHandle(&handle, memory));
    name = same_bits<device::SharedName>(handle);
    return is_shared;
  }
  [[nodiscard]] void* open_shared(const device::SharedName& name) const override {
    void* memory = nullptr;
    const auto handle = same_bits<cudaIpcMemHandle_t>(name);
    return succeeds(cudaIpcOpenMemHandle(&memory, handle, cudaIpcMemLazyEnablePeerAccess))
               ? memory
               : nullptr;
  }

  [[nodiscard]] Stream make_stream() const override {
    int lowest = 0;
    int highest = 0;
    require(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "find the priorities of streams");
    cudaStream_t stream = nullptr;
    require(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest), "make a stream");
    return stream;
  }
  void destroy_stream(Stream stream) const noexcept override {
    succeeds(cudaStreamDestroy(as_stream(stream)));
  }
  void drain(Stream stream) const noexcept override {
    succeeds(cudaStreamSynchronize(as_stream(stream)));
  }
  bool is_capturing(Stream stream) const override {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    require(cudaStreamIsCapturing(as_stream(stream), &status), "use the stream");
    return status != cudaStreamCaptureStatusNone;
  }

  [[nodiscard]] Event make_event() const override {
    cudaEvent_t event = nullptr;
    require(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "make an event");
    return event;
  }
  void destroy_event(Event event) const noexcept override {
    succeeds(cudaEventDestroy(as_event(event)));
  }
  void record(Stream stream, Event event) const override {
    require(cudaEventRecord(as_event(event), as_stream(stream)), "record an event");
  }
  bool is_reached(Event event) const override {
    const cudaError_t result = cudaEventQuery(as_event(event));
    if (result != cudaErrorNotReady) require(result, "finish the work of a stream");
    return succeeds(result);
  }

  void check(Stream stream, const device::CheckArguments& arguments) const override {
    cuda::check(stream, arguments);
  }
  void gather(Stream stream, const device::GatherArguments& arguments) const override {
    cuda::gather(stream, arguments);
  }
  void scatter(Stream stream, const device::ScatterArguments& arguments) const override {
    cuda::scatter(stream, arguments);
  }
  void pool(Stream stream, const device::PoolArguments& arguments) const override {
    cuda::pool(stream, arguments);
  }
  void fold(Stream stream, const device::FoldArguments& arguments) const override {
    cuda::fold(stream, arguments);
  }

 private:
  static void* find_in_driver(const char* name) {
    void* function = nullptr;
    constexpr unsigned kVersion = 12000;
    succeeds(
        cudaGetDriverEntryPointByVersion(name, &function, kVersion, cudaEnableDefault, nullptr));
    return function;
  }

  int (*get_context_)(void**) = nullptr;
  int (*set_context_)(void*) = nullptr;
  int (*get_stream_context_)(Stream, void**) = nullptr;
};

const device::Runtime* start_runtime(device::Raise raise, const char** cause) {
  static CudaRuntime runtime;
  // A program may hold several copies of the library, which all start this one module.
  static const char* const failure = [&] {
    raise_error = raise;
    return runtime.start();
  }();
  *cause = failure;
  return failure == nullptr ? &runtime : nullptr;
}

}  // namespace

void require(cudaError_t result, const char* action) {
  if (!succeeds(result)) raise_error(action, cudaGetErrorString(result));
}

int64_t resident_blocks() {
  constexpr int kThreadsPerMultiprocessor = 2048;
  int count = 0;
  require(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device_of_thread()),
          "count the multiprocessors");
  return int64_t{count} * kThreadsPerMultiprocessor / kBlockThreads;
}

}  // namespace rf::cuda

extern "C" RF_API const rf::device::Module rankfold_cuda_module = {rf::device::kModuleRevision,
                                                                   rf::cuda::start_runtime};
