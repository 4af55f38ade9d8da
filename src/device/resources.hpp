// Owners of what a device lends.
#pragma once

#include <initializer_list>
#include <utility>

#include "device/loader.hpp"
#include "os/fork.hpp"

namespace rf::device {

// The thread works on that device for as long as this lives.
class Visit {
 public:
  explicit Visit(int device) : runtime_(runtime()), previous_(runtime_.enter(device)) {}
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { runtime_.leave(previous_); }

 private:
  const Runtime& runtime_;
  Previous previous_;
};

// For destructors. Does nothing in a forked child, or once the device has failed.
template <typename Work>
void clean_up(const os::HomeProcess& home, int device, const Work& work) noexcept {
  try {
    if (!home.is_current()) return;
    const Visit visit(device);
    work();
  } catch (const std::exception&) {
    // There is nothing left to give back.
  }
}

// Notes how far a stream has come. The thread visits the device whenever it uses this.
class Marker {
 public:
  explicit Marker(int device) : device_(device), event_(runtime().make_event()) {}
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;
  ~Marker() {
    clean_up(home_, device_, [&] { runtime().destroy_event(event_); });
  }

  void set(Stream stream) const { runtime().record(stream, event_); }
  [[nodiscard]] bool is_reached() const { return runtime().is_reached(event_); }

 private:
  os::HomeProcess home_;
  int device_;
  Event event_;
};

// A stream of the library's. Its work waits for no event, so draining it needs only a share of the
// device.
class OwnStream {
 public:
  // The thread is visiting that device.
  explicit OwnStream(int device) : device_(device), stream_(runtime().make_stream()) {}
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream() {
    clean_up(home_, device_, [&] { runtime().destroy_stream(stream_); });
  }

  [[nodiscard]] Stream get() const { return stream_; }
  void drain() const noexcept {
    clean_up(home_, device_, [&] { runtime().drain(stream_); });
  }

 private:
  os::HomeProcess home_;
  int device_;
  Stream stream_;
};

// Memory from the process's stock, to which it returns. None is ever freed: that would wait for the
// whole device, and a failed rank's peers may still be reading it.
class Block {
 public:
  Block() = default;
  // Pinned host memory for kEveryDevice. Otherwise the thread is visiting that device.
  Block(int device, size_t bytes);
  Block(Block&& other) noexcept { *this = std::move(other); }
  Block& operator=(Block&& other) noexcept;
  ~Block();

  [[nodiscard]] std::byte* data() const { return data_; }
  // For a block that the device may still write: it never returns.
  void forfeit() { data_ = nullptr; }

 private:
  os::HomeProcess home_;
  int device_ = kEveryDevice;
  size_t bytes_ = 0;
  std::byte* data_ = nullptr;
};

// Maps another process's Block for the device that the thread is visiting, or gives null. It stays
// mapped, since that process will lend it again and unmapping would wait for the whole device.
[[nodiscard]] std::byte* map_block(int device, const SharedName& name);

struct Buffer {
  const char* name;
  const void* data;  // Null if the call does not touch it.
  size_t alignment;
};

// The one that owns those buffers, or else the stream's. Throws for memory that it could not reach.
[[nodiscard]] int find_device(Stream stream, std::initializer_list<Buffer> buffers);

}  // namespace rf::device
