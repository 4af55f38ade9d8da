// Memory that a table keeps from call to call, since fresh pages take longer to fault in than to
// fill.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "os/fork.hpp"

namespace rf::sharded {

class Scratch {
 public:
  // Shared memory is from the heap that peers can map, unless the system refuses that.
  enum class Kind : uint8_t { kPrivate, kShared };

  explicit Scratch(Kind kind = Kind::kPrivate) : kind_(kind) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { release(); }

  // Never null, aligned to a cache line, and holding anything. It replaces what was taken before.
  [[nodiscard]] std::byte* take(int64_t count, int64_t item_bytes);

  template <typename T>
  [[nodiscard]] std::span<T> take(int64_t count) {
    return {reinterpret_cast<T*>(take(count, sizeof(T))), static_cast<size_t>(count)};
  }

 private:
  void allocate(size_t bytes);
  void release() noexcept;

  Kind kind_;
  os::HomeProcess home_;
  std::byte* memory_ = nullptr;
  size_t bytes_ = 0;
  bool is_shared_ = false;
  int light_uses_ = 0;  // In a row.
};

}  // namespace rf::sharded
