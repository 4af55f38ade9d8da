// A queue of cache lines from one rank to another.
//
// Positions count lines and only grow. A line shows that it is ready by holding the flag of its
// position, so a reader polls the data itself and no second line has to cross between cores.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/sizes.hpp"

namespace rf::transport::shm {

inline constexpr size_t kRingLines = 256;
inline constexpr size_t kLineWords = kLineBytes / sizeof(uint64_t);

struct alignas(kLineBytes) Line {
  std::array<uint64_t, kLineWords> words;

  [[nodiscard]] std::atomic_ref<uint64_t> word(size_t index) {
    return std::atomic_ref(words[index]);
  }
  [[nodiscard]] std::byte* bytes() { return reinterpret_cast<std::byte*>(words.data()); }
};

struct Ring {
  alignas(kApartBytes) std::atomic<uint64_t> consumed;
  // For the direct protocol. The reader counts up as it begins and ends a plea, and the writer
  // answers with that count.
  std::atomic<uint64_t> plea;
  std::atomic<uint64_t> answer;
  alignas(kApartBytes) std::array<Line, kRingLines> lines;
};

// A word with a flag in its upper half. Fresh memory, and the lap before, have another.
[[nodiscard]] constexpr uint64_t flagged(uint64_t position, uint32_t value) {
  return (position / kRingLines + 1) << 32 | value;
}

[[nodiscard]] constexpr bool has_flag(uint64_t word, uint64_t position) {
  return (word ^ flagged(position, 0)) >> 32 == 0;
}

// One rank's private view of a ring.
struct RingEnd {
  Ring* ring = nullptr;
  uint64_t position = 0;

  [[nodiscard]] Line& line(size_t ahead) const {
    return ring->lines[(position + ahead) % kRingLines];
  }
};

struct RingWriter : RingEnd {
  // Reading the real counter costs a cache miss, so it is read only when this copy is too old.
  uint64_t known_consumed = 0;

  [[nodiscard]] bool is_consumed(uint64_t end) {
    if (known_consumed >= end) return true;
    known_consumed = ring->consumed.load(std::memory_order_acquire);
    return known_consumed >= end;
  }

  [[nodiscard]] bool has_room(size_t lines) {
    return position + lines <= kRingLines || is_consumed(position + lines - kRingLines);
  }
};

struct RingReader : RingEnd {
  void consume(size_t lines) {
    position += lines;
    ring->consumed.store(position, std::memory_order_release);
  }

  [[nodiscard]] bool is_empty() const {
    return !has_flag(line(0).word(0).load(std::memory_order_acquire), position);
  }
};

}  // namespace rf::transport::shm
