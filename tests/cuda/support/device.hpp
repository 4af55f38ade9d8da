// Device memory and streams for tests, on the simulator or on a GPU.
#pragma once

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace rf::test {

// Skips without a device, unless RANKFOLD_TEST_NEEDS_GPU is set. It starts no CUDA in this
// process, which may thus still fork ranks.
class DeviceTest : public testing::Test {
 protected:
  void SetUp() override;
};

// Throws unless it is cudaSuccess.
void must(cudaError_t result);
// Modulo the number of devices.
void use_device(int device);

class DeviceBuffer {
 public:
  explicit DeviceBuffer(size_t bytes);
  template <typename T>
  explicit DeviceBuffer(const std::vector<T>& values) : DeviceBuffer(values.size() * sizeof(T)) {
    upload(std::as_bytes(std::span(values)));
  }

  [[nodiscard]] std::byte* data() const { return data_.get(); }
  // Each has finished when it returns.
  void upload(std::span<const std::byte> bytes, size_t offset = 0) const;
  void download(std::span<std::byte> bytes, size_t offset = 0) const;
  template <typename T>
  [[nodiscard]] std::vector<T> as() const {
    std::vector<T> values(bytes_ / sizeof(T));
    download(std::as_writable_bytes(std::span(values)));
    return values;
  }

 private:
  size_t bytes_;
  std::shared_ptr<std::byte> data_;
};

// A device's copy of some host memory.
class Mirror {
 public:
  // The byte that stands for anchor lies misalignment bytes after a multiple of 256.
  Mirror(std::span<std::byte> host, const std::byte* anchor, size_t misalignment);

  [[nodiscard]] std::byte* locate(const std::byte* on_host) const {
    return buffer_.data() + shift_ + (on_host - host_.data());
  }
  void upload() const { buffer_.upload(host_, shift_); }
  void download() const { buffer_.download(host_, shift_); }

 private:
  std::span<std::byte> host_;
  size_t shift_;
  DeviceBuffer buffer_;
};

// A stream that the default one does not wait for.
class TestStream {
 public:
  TestStream();
  TestStream(const TestStream&) = delete;
  TestStream& operator=(const TestStream&) = delete;
  ~TestStream();

  [[nodiscard]] cudaStream_t get() const { return stream_; }
  // Later work waits until release(), as it would behind a long kernel.
  void hold();
  void release() { is_held_ = false; }
  void finish();

 private:
  cudaStream_t stream_ = nullptr;
  std::atomic<bool> is_held_ = false;
};

}  // namespace rf::test
