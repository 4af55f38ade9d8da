// One rank's side of one call: buffers with known contents between guard bytes, and their checks.
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "api/support/call.hpp"
#include "api/support/oracle.hpp"

namespace rf::test {

enum Placement : uint8_t {
  kOutOfPlace,
  kInPlace,
  kInPlaceAtStart,  // reduce_scatter's second form, recv == send. Otherwise as kInPlace.
  kEachRankChooses
};

inline constexpr std::array kPlacements = {kOutOfPlace, kInPlace, kInPlaceAtStart,
                                           kEachRankChooses};

class GuardedBuffer {
 public:
  // The buffer starts misalignment bytes after a cache line does.
  void allocate(size_t bytes, size_t misalignment);

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] bool guards_are_intact() const;

 private:
  std::vector<char> storage_;
  std::span<std::byte> bytes_;
};

// Ranks that pass the same seed get data that belongs together. The seed also picks alignments.
class Trial {
 public:
  Trial(rf_comm* comm, const Call& call, uint64_t seed = 0, Placement placement = kOutOfPlace);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() = default;

  rf_status run(double timeout_seconds = 0);
  // As a caller may, once the call has returned.
  void overwrite_buffers();

  // Each says what is wrong, or gives "".
  [[nodiscard]] std::string fault_after_success() const;
  [[nodiscard]] std::string fault_after_failure() const;
  [[nodiscard]] std::string run_and_find_fault();

  [[nodiscard]] std::span<const std::byte> output() const { return recv_; }

 private:
  [[nodiscard]] std::string labelled(const std::string& fault) const;

  rf_comm* comm_;
  Call call_;
  int rank_;
  uint64_t seed_;
  Oracle oracle_;
  size_t block_bytes_;
  bool in_place_ = false;
  bool null_for_empty_ = false;
  std::array<GuardedBuffer, 2> buffers_;
  std::span<std::byte> send_;
  std::span<std::byte> recv_;
};

}  // namespace rf::test
