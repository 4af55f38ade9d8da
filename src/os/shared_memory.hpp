// Anonymous shared memory: it has no name in any file system, and goes when its last user does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "os/descriptor.hpp"
#include "os/fork.hpp"
#include "os/huge_pages.hpp"

namespace rf::os {

// Zero-filled, of a size that can never change. Pages cost nothing until they are touched.
[[nodiscard]] Descriptor create_shared_memory(size_t bytes);

// Forked children do not inherit a mapping. It is writable if its descriptor is.
class Mapping {
 public:
  // Maps memory, which must be of the given size. Threads that pass the same random id share one
  // mapping, which saves page tables and lets race detectors see them synchronise.
  [[nodiscard]] static std::shared_ptr<Mapping> open(const Descriptor& memory, size_t bytes,
                                                     uint64_t id);

  Mapping(const Descriptor& memory, size_t bytes);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  HomeProcess home_;
  std::byte* data_;
  size_t bytes_;
};

}  // namespace rf::os
