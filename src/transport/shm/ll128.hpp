// The ll128 protocol: the first word of each cache line is a flag, stored after the rest of the
// line. The first line of a message is its header:
//
//     | flag, note | stamp | 48 bytes of data |
//
// The simple protocol sends only a header, whose note says which block holds the data.
#pragma once

#include <algorithm>
#include <cstring>

#include "transport/shm/ring.hpp"
#include "transport/transport.hpp"

namespace rf::transport::shm::ll128 {

inline constexpr size_t kFlagBytes = sizeof(uint64_t);
inline constexpr size_t kHeaderBytes = kFlagBytes + sizeof(uint64_t);
inline constexpr size_t kBytesPerLine = kLineBytes - kFlagBytes;
inline constexpr size_t kFirstLineBytes = kLineBytes - kHeaderBytes;

[[nodiscard]] constexpr size_t lines_for(size_t bytes) {
  return divide_up(kHeaderBytes - kFlagBytes + bytes, kBytesPerLine);
}

[[nodiscard]] constexpr size_t capacity(size_t lines) {
  return kFirstLineBytes + (lines - 1) * kBytesPerLine;
}

inline void publish_line(RingWriter& writer, uint32_t note) {
  writer.line(0).word(0).store(flagged(writer.position, note), std::memory_order_release);
  ++writer.position;
}

inline void write_header(RingWriter& writer, uint64_t stamp, uint32_t note) {
  writer.line(0).words[1] = stamp;
  publish_line(writer, note);
}

struct Header {
  bool matches;    // It is there, and has the expected stamp.
  uint32_t note;   // Valid if it matches.
  uint64_t stamp;  // As in Arrival.
};

[[nodiscard]] inline Header read_header(const RingReader& reader, uint64_t expected_stamp) {
  Line& line = reader.line(0);
  const uint64_t word = line.word(0).load(std::memory_order_acquire);
  if (!has_flag(word, reader.position)) return {false, 0, expected_stamp};
  return {line.words[1] == expected_stamp, static_cast<uint32_t>(word), line.words[1]};
}

// The branch lets whole lines be copied without a call.
inline void copy_line_data(std::byte* destination, const std::byte* source, size_t remaining) {
  if (remaining >= kBytesPerLine) {
    std::memcpy(destination, source, kBytesPerLine);
  } else {
    std::memcpy(destination, source, remaining);
  }
}

inline void write(RingWriter& writer, const Message& message, const std::byte* data) {
  size_t done = std::min(message.bytes, kFirstLineBytes);
  if (done != 0) std::memcpy(writer.line(0).bytes() + kHeaderBytes, data, done);
  write_header(writer, message.stamp, 0);
  for (; done < message.bytes; done += kBytesPerLine) {
    copy_line_data(writer.line(0).bytes() + kFlagBytes, data + done, message.bytes - done);
    publish_line(writer, 0);
  }
}

// A message of one line is shown where it lies. A longer one is unpacked into scratch.
[[nodiscard]] inline Arrival read(const RingReader& reader, const Message& message,
                                  std::byte* scratch) {
  const Header header = read_header(reader, message.stamp);
  if (!header.matches) return {nullptr, header.stamp};
  const std::byte* first = reader.line(0).bytes() + kHeaderBytes;
  if (message.bytes <= kFirstLineBytes) return {first, header.stamp};

  std::memcpy(scratch, first, kFirstLineBytes);
  size_t ahead = 1;
  for (size_t done = kFirstLineBytes; done < message.bytes; done += kBytesPerLine, ++ahead) {
    Line& line = reader.line(ahead);
    if (!has_flag(line.word(0).load(std::memory_order_acquire), reader.position + ahead)) {
      return {nullptr, header.stamp};
    }
    std::memcpy(scratch + done, line.bytes() + kFlagBytes, kBytesPerLine);
  }
  return {scratch, header.stamp};
}

}  // namespace rf::transport::shm::ll128
