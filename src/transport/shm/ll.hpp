// The ll protocol: each 8-byte word holds a flag and 4 bytes of data, so words may land in any
// order. The stamp takes the first two words. A message starts on a fresh line.
#pragma once

#include <cstring>

#include "transport/shm/ring.hpp"
#include "transport/transport.hpp"

namespace rf::transport::shm::ll {

inline constexpr size_t kBytesPerWord = sizeof(uint32_t);
inline constexpr size_t kStampWords = 2;

[[nodiscard]] constexpr size_t words_for(size_t bytes) {
  return kStampWords + divide_up(bytes, kBytesPerWord);
}

[[nodiscard]] constexpr size_t lines_for(size_t bytes) {
  return divide_up(words_for(bytes), kLineWords);
}

[[nodiscard]] constexpr size_t capacity(size_t lines) {
  return (lines * kLineWords - kStampWords) * kBytesPerWord;
}

// The first word of a message also orders what the ranks did before it.
inline void write_word(const RingWriter& writer, size_t index, uint32_t value) {
  const size_t ahead = index / kLineWords;
  const uint64_t word = flagged(writer.position + ahead, value);
  if (index == 0) {
    writer.line(0).word(0).store(word, std::memory_order_release);
  } else {
    writer.line(ahead).word(index % kLineWords).store(word, std::memory_order_relaxed);
  }
}

[[nodiscard]] inline bool read_word(const RingReader& reader, size_t index, uint32_t& value) {
  const size_t ahead = index / kLineWords;
  const uint64_t word =
      index == 0 ? reader.line(0).word(0).load(std::memory_order_acquire)
                 : reader.line(ahead).word(index % kLineWords).load(std::memory_order_relaxed);
  value = static_cast<uint32_t>(word);
  return has_flag(word, reader.position + ahead);
}

inline void write(RingWriter& writer, const Message& message, const std::byte* data) {
  write_word(writer, 0, static_cast<uint32_t>(message.stamp));
  write_word(writer, 1, static_cast<uint32_t>(message.stamp >> 32));
  size_t index = kStampWords;
  size_t left = message.bytes;
  for (; left >= kBytesPerWord; left -= kBytesPerWord, data += kBytesPerWord) {
    uint32_t value = 0;
    std::memcpy(&value, data, kBytesPerWord);
    write_word(writer, index++, value);
  }
  if (left != 0) {
    uint32_t value = 0;
    std::memcpy(&value, data, left);
    write_word(writer, index++, value);
  }
  // Now and then unused words get a new flag too, lest an old one become valid when flags wrap.
  constexpr uint64_t kRefreshLaps = 16;
  const size_t lines = lines_for(message.bytes);
  if ((writer.position + lines - 1) / kRingLines % kRefreshLaps == 0) {
    for (; index % kLineWords != 0; ++index) write_word(writer, index, 0);
  }
  writer.position += lines;
}

// Unpacks into scratch, which has room for whole words.
[[nodiscard]] inline Arrival read(const RingReader& reader, const Message& message,
                                  std::byte* scratch) {
  uint32_t low = 0;
  uint32_t high = 0;
  if (!read_word(reader, 0, low) || !read_word(reader, 1, high)) return {nullptr, message.stamp};
  const uint64_t stamp = uint64_t{high} << 32 | low;
  if (stamp != message.stamp) return {nullptr, stamp};
  for (size_t index = kStampWords; index < words_for(message.bytes); ++index) {
    uint32_t value = 0;
    if (!read_word(reader, index, value)) return {nullptr, stamp};
    std::memcpy(scratch + (index - kStampWords) * kBytesPerWord, &value, kBytesPerWord);
  }
  return {scratch, stamp};
}

}  // namespace rf::transport::shm::ll
