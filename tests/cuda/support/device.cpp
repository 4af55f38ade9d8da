#include "cuda/support/device.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <stdexcept>
#include <thread>

namespace rf::test {
namespace {

constexpr size_t kAlignment = 256;

bool child_finds_device() {
  const pid_t child = fork();
  int devices = 0;
  if (child == 0) {
    alarm(60);
    _exit(cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0 ? 0 : 1);
  }
  int status = 1;
  if (child > 0) waitpid(child, &status, 0);
  return status == 0;
}

void copy_and_wait(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  must(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  must(cudaStreamSynchronize(nullptr));
}

}  // namespace

void DeviceTest::SetUp() {
  static const bool goes_on =
      std::getenv("RANKFOLD_TEST_NEEDS_GPU") != nullptr || child_finds_device();
  if (!goes_on) GTEST_SKIP() << "This test needs a GPU, and CUDA finds no driver or no device";
}

void must(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

void use_device(int device) {
  int devices = 0;
  must(cudaGetDeviceCount(&devices));
  must(cudaSetDevice(device % devices));
}

DeviceBuffer::DeviceBuffer(size_t bytes) : bytes_(bytes) {
  void* memory = nullptr;
  must(cudaMalloc(&memory, bytes));
  data_ = {static_cast<std::byte*>(memory), cudaFree};
}

void DeviceBuffer::upload(std::span<const std::byte> bytes, size_t offset) const {
  copy_and_wait(data() + offset, bytes.data(), bytes.size());
}

void DeviceBuffer::download(std::span<std::byte> bytes, size_t offset) const {
  copy_and_wait(bytes.data(), data() + offset, bytes.size());
}

Mirror::Mirror(std::span<std::byte> host, const std::byte* anchor, size_t misalignment)
    : host_(host),
      shift_((misalignment - static_cast<size_t>(anchor - host.data())) % kAlignment),
      buffer_(shift_ + host.size()) {
  upload();
}

TestStream::TestStream() { must(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, 0)); }

TestStream::~TestStream() {
  release();
  cudaStreamSynchronize(stream_);
  cudaStreamDestroy(stream_);
}

void TestStream::hold() {
  is_held_ = true;
  const auto wait = [](void* is_held) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (*static_cast<std::atomic<bool>*>(is_held) &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  };
  must(cudaLaunchHostFunc(stream_, wait, &is_held_));
}

void TestStream::finish() {
  release();
  must(cudaStreamSynchronize(stream_));
}

}  // namespace rf::test
