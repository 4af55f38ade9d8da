// Streams, events and graphs.
#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "simulator.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct CUgraph_st {
  std::vector<std::function<void()>> work;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUevent_st {
  int device = rf::simulator::current_device();
  // Of its latest recording.
  std::shared_ptr<std::atomic<bool>> is_reached;
};

struct CUstream_st {
  // NOLINTEND(readability-identifier-naming)

  // An empty function ends it.
  void serve() {
    cudaSetDevice(device);
    for (;;) {
      std::unique_lock lock(mutex);
      has_work.wait(lock, [&] { return !waiting.empty(); });
      const std::function<void()> work = std::move(waiting.front());
      waiting.pop_front();
      lock.unlock();
      if (!work) return;
      work();
    }
  }

  void add(std::function<void()> work) {
    const std::scoped_lock lock(mutex);
    if (capture) return capture->work.push_back(std::move(work));
    waiting.push_back(std::move(work));
    has_work.notify_one();
  }

  int device = rf::simulator::current_device();
  std::mutex mutex;
  std::condition_variable has_work;
  std::deque<std::function<void()>> waiting;
  std::optional<CUgraph_st> capture;
  std::thread thread{[this] { serve(); }};
};

namespace rf::simulator {
namespace {

// 1 and 2 name the default streams too.
CUstream_st& resolve(cudaStream_t stream) {
  if (reinterpret_cast<uintptr_t>(stream) > 2) return *stream;
  static std::array<std::once_flag, kDevices> once;
  static std::array<CUstream_st*, kDevices> defaults;
  const int device = current_device();
  std::call_once(once[device], [&] { defaults[device] = new CUstream_st(); });
  return *defaults[device];
}

}  // namespace

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  if (resolve(stream).device != current_device()) return cudaErrorInvalidResourceHandle;
  resolve(stream).add(std::move(work));
  return cudaSuccess;
}

int device_of(cudaStream_t stream) { return resolve(stream).device; }

bool is_capturing(cudaStream_t stream) {
  const std::scoped_lock lock(resolve(stream).mutex);
  return resolve(stream).capture.has_value();
}

}  // namespace rf::simulator

namespace simulator = rf::simulator;

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/,
                                         int /*priority*/) {
  *stream = new CUstream_st();
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  stream->add(nullptr);
  stream->thread.join();
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (simulator::is_capturing(stream)) return cudaErrorStreamCaptureUnsupported;
  const auto reached = std::make_shared<std::promise<void>>();
  simulator::resolve(stream).add([reached] { reached->set_value(); });
  reached->get_future().wait();
  return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void*), void* context) {
  simulator::resolve(stream).add([=] { function(context); });
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st();
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (event->device != simulator::resolve(stream).device) return cudaErrorInvalidResourceHandle;
  if (simulator::is_capturing(stream)) return cudaErrorStreamCaptureUnsupported;
  event->is_reached = std::make_shared<std::atomic<bool>>(false);
  return simulator::enqueue(stream, [flag = event->is_reached] { *flag = true; });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return !event->is_reached || *event->is_reached ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  thread_local cudaStreamCaptureMode own = cudaStreamCaptureModeGlobal;
  std::swap(own, *mode);
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status =
      simulator::is_capturing(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  const std::scoped_lock lock(stream->mutex);
  stream->capture.emplace();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const std::scoped_lock lock(stream->mutex);
  *graph = new CUgraph_st(*std::exchange(stream->capture, std::nullopt));
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* runnable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  *runnable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream) {
  for (const std::function<void()>& work : runnable->work) simulator::resolve(stream).add(work);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable) {
  delete runnable;
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}
