// The memory of tensors. A little of what is freed is kept for reuse, since fresh pages cost more
// than most ops.
#pragma once

#include <cstddef>

namespace rf::hlo {

class Storage {
 public:
  explicit Storage(size_t bytes);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  std::byte* data_;
  size_t bytes_;
};

// Gives back what is kept for reuse.
void release_spare_memory();
// The most that large tensors have held at once since then.
[[nodiscard]] size_t peak_bytes_in_use();

}  // namespace rf::hlo
