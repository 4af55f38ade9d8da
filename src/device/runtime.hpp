// All that the library needs of CUDA. The module that links to CUDA implements it.
#pragma once

#include "device/arguments.hpp"

namespace rf::device {

using Stream = void*;
using Event = void*;

// By which another process can map an allocation.
struct SharedName {
  unsigned char bytes[64];
};

// For memory that no device owns.
inline constexpr int kEveryDevice = -1;
inline constexpr int kNoDevice = -2;

// What a thread had before it entered a device.
struct Previous {
  void* context;
  int capture_mode;
};

// Unless it says otherwise, a function works on the device that the thread has entered, never waits
// for a stream, and throws through the module's Raise.
class Runtime {
 public:
  // These need no device to have been entered.
  [[nodiscard]] virtual int owner_of(const void* memory) const = 0;
  [[nodiscard]] virtual int device_of(Stream stream) const = 0;
  [[nodiscard]] virtual Previous enter(int device) const = 0;
  virtual void leave(Previous previous) const noexcept = 0;

  // Both are for good: other ranks and processes may still refer to them.
  [[nodiscard]] virtual void* allocate(size_t bytes) const = 0;
  [[nodiscard]] virtual void* allocate_pinned(size_t bytes) const = 0;
  [[nodiscard]] virtual void* allocate_on(Stream stream, size_t bytes) const = 0;
  virtual void free_on(Stream stream, void* memory) const noexcept = 0;
  virtual void copy(Stream stream, void* to, const void* from, size_t bytes) const = 0;

  // Each says whether it could, since there is another way if not.
  [[nodiscard]] virtual bool reach_peer(int device) const = 0;
  [[nodiscard]] virtual bool share(void* memory, SharedName& name) const = 0;
  [[nodiscard]] virtual void* open_shared(const SharedName& name) const = 0;

  // One that no other stream holds up.
  [[nodiscard]] virtual Stream make_stream() const = 0;
  virtual void destroy_stream(Stream stream) const noexcept = 0;
  // Waits for its work. Only for a stream that waits for nothing itself.
  virtual void drain(Stream stream) const noexcept = 0;
  [[nodiscard]] virtual bool is_capturing(Stream stream) const = 0;

  [[nodiscard]] virtual Event make_event() const = 0;
  virtual void destroy_event(Event event) const noexcept = 0;
  virtual void record(Stream stream, Event event) const = 0;
  [[nodiscard]] virtual bool is_reached(Event event) const = 0;

  virtual void check(Stream stream, const CheckArguments& arguments) const = 0;
  virtual void gather(Stream stream, const GatherArguments& arguments) const = 0;
  virtual void scatter(Stream stream, const ScatterArguments& arguments) const = 0;
  virtual void pool(Stream stream, const PoolArguments& arguments) const = 0;
  virtual void fold(Stream stream, const FoldArguments& arguments) const = 0;

 protected:
  ~Runtime() = default;
};

// Throws, and does not return.
using Raise = void (*)(const char* action, const char* cause);

// What the module exports. start gives null and sets the cause if there is no usable device.
struct Module {
  int revision;
  const Runtime* (*start)(Raise raise, const char** cause);
};

inline constexpr int kModuleRevision = 1;
inline constexpr const char* kModuleSymbol = "rankfold_cuda_module";

}  // namespace rf::device
