// The ll protocol: each 8-byte word holds a flag and 4 bytes of data, so words may land in any
// order. The stamp takes the first two words.
#pragma once

#include <algorithm>
#include <cstring>

#include "transport/shm/ring.hpp"
#include "transport/transport.hpp"

namespace rf::transport::shm::ll {

inline constexpr size_t kBytesPerLine = kLineWords * sizeof(uint32_t);
inline constexpr size_t kStampBytes = sizeof(uint64_t);
inline constexpr size_t kFirstLineBytes = kBytesPerLine - kStampBytes;

[[nodiscard]] constexpr size_t lines_for(size_t bytes) {
  return divide_up(kStampBytes + bytes, kBytesPerLine);
}

[[nodiscard]] constexpr size_t capacity(size_t lines) {
  return lines * kBytesPerLine - kStampBytes;
}

using Halves = std::array<uint32_t, kLineWords>;

// All words are written, so that none keeps an old flag until the flags wrap round.
inline void write_line(RingWriter& writer, const Halves& halves) {
  Line& line = writer.line(0);
  const uint64_t position = writer.position++;
  // The first word also orders what the ranks did before the message.
  line.word(0).store(flagged(position, halves[0]), std::memory_order_release);
  for (size_t index = 1; index < kLineWords; ++index) {
    line.word(index).store(flagged(position, halves[index]), std::memory_order_relaxed);
  }
}

// Fills destination with the kBytesPerLine bytes of a line, and says whether they are valid.
[[nodiscard]] inline bool read_line(const RingReader& reader, size_t ahead,
                                    std::byte* destination) {
  Line& line = reader.line(ahead);
  for (size_t index = 0; index < kLineWords; ++index) {
    const uint64_t word = index == 0 ? line.word(0).load(std::memory_order_acquire)
                                     : line.word(index).load(std::memory_order_relaxed);
    if (!has_flag(word, reader.position + ahead)) return false;
    const auto half = static_cast<uint32_t>(word);
    std::memcpy(destination + index * sizeof half, &half, sizeof half);
  }
  return true;
}

inline void write(RingWriter& writer, const Message& message, const std::byte* data) {
  Halves halves{static_cast<uint32_t>(message.stamp), static_cast<uint32_t>(message.stamp >> 32)};
  size_t done = std::min(message.bytes, kFirstLineBytes);
  if (done != 0) std::memcpy(&halves[2], data, done);
  write_line(writer, halves);
  for (; done < message.bytes; done += kBytesPerLine) {
    std::memcpy(halves.data(), data + done, std::min(message.bytes - done, kBytesPerLine));
    write_line(writer, halves);
  }
}

// Unpacks into scratch, which has room for whole lines.
[[nodiscard]] inline Arrival read(const RingReader& reader, const Message& message,
                                  std::byte* scratch) {
  if (!read_line(reader, 0, scratch)) return {nullptr, message.stamp};
  Halves::value_type low = 0;
  Halves::value_type high = 0;
  std::memcpy(&low, scratch, sizeof low);
  std::memcpy(&high, scratch + sizeof low, sizeof high);
  const uint64_t stamp = uint64_t{high} << 32 | low;
  if (stamp != message.stamp) return {nullptr, stamp};
  for (size_t ahead = 1; ahead < lines_for(message.bytes); ++ahead) {
    if (!read_line(reader, ahead, scratch + ahead * kBytesPerLine)) return {nullptr, stamp};
  }
  return {scratch + kStampBytes, stamp};
}

}  // namespace rf::transport::shm::ll
