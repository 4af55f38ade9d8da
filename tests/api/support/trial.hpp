// One rank's side of one call: buffers with known contents between guard bytes, and their checks.
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "api/support/call.hpp"
#include "api/support/layout.hpp"
#include "api/support/oracle.hpp"

namespace rf::test {

// A call that cannot be in place is made out of place.
enum Placement : uint8_t {
  kOutOfPlace,
  kInPlace,
  kInPlaceAtStart,  // reduce_scatter's second form, recv == send. Otherwise as kInPlace.
  kEachRankChooses
};

inline constexpr std::array kPlacements = {kOutOfPlace, kInPlace, kInPlaceAtStart,
                                           kEachRankChooses};

// Gives memory that lasts as long as the pointer does. An empty allocator stands for the heap.
using Allocator = std::function<std::shared_ptr<void>(size_t bytes)>;

struct Allocators {
  Allocator send = {};  // Also gives the one buffer of a call in place.
  Allocator recv = {};
};

class GuardedBuffer {
 public:
  // The buffer starts misalignment bytes after a cache line does.
  void allocate(size_t bytes, size_t misalignment, const Allocator& allocator = {});

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] bool guards_are_intact() const;

 private:
  std::shared_ptr<void> storage_;
  std::span<std::byte> bytes_;
};

// Ranks that pass the same seed get data that belongs together. The seed also picks alignments.
class Trial {
 public:
  Trial(rf_comm* comm, const Call& call, uint64_t seed = 0, Placement placement = kOutOfPlace,
        const Allocators& allocators = {});
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() = default;

  // In a group, or with options that make it non-blocking, check the result once the call has
  // ended.
  rf_status run(double timeout_seconds = 0);
  // Adds the size of the options, and the scale, user op and tag that the call has.
  rf_status run(rf_call_options options);
  // Puts other data into the same buffers, for the next run. All ranks must do so alike.
  void renew();
  // As a caller may, once the call has returned.
  void overwrite_buffers();

  // Each says what is wrong, or gives "".
  [[nodiscard]] std::string fault_before_start() const;
  [[nodiscard]] std::string fault_after_success() const;
  [[nodiscard]] std::string fault_after_failure() const;
  [[nodiscard]] std::string run_and_find_fault();

  [[nodiscard]] std::span<const std::byte> output() const { return recv_; }

  // If set, it gives the address that the library gets in place of a buffer's.
  std::function<std::byte*(std::byte*)> relocate;

 private:
  void fill_send();
  [[nodiscard]] std::string find_stray_write() const;
  [[nodiscard]] std::string find_change_to_send() const;
  [[nodiscard]] std::string labelled(const std::string& fault) const;

  rf_comm* comm_;
  Call call_;
  int rank_;
  uint64_t seed_;
  Oracle oracle_;
  BufferLayout send_layout_;
  BufferLayout recv_layout_;
  size_t element_size_;  // The context of a user op.
  bool in_place_ = false;
  bool null_for_empty_ = false;
  std::array<GuardedBuffer, 2> buffers_;
  std::span<std::byte> send_;
  std::span<std::byte> recv_;
};

}  // namespace rf::test
