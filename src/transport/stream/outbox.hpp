// Writes messages to a stream, and keeps what it does not take at once.
#pragma once

#include <vector>

#include "transport/stream/stream.hpp"
#include "transport/transport.hpp"

namespace rf::transport {

// Goes before the data of each message.
struct MessageHeader {
  uint64_t stamp;
  uint64_t bytes;
};

class Outbox {
 public:
  // What is left of a lent message stays in its owner's memory, and of any other is copied.
  enum class Keeping : uint8_t { kCopied, kLent };

  [[nodiscard]] bool is_empty() const { return queue_.empty(); }
  // For another message of any size. Never again once the stream has ended.
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  // Whether the next bytes are the outbox's own.
  [[nodiscard]] bool starts_with_copy() const { return !is_empty() && !queue_.front().is_lent; }

  // Positions count the bytes of the stream.
  [[nodiscard]] uint64_t end() const { return end_; }
  [[nodiscard]] uint64_t written() const { return written_; }

  void push(Stream& stream, const Message& message, const std::byte* data, Keeping keeping);
  // Only a call that has lent memory knows that it is still good, so no other may write that.
  void flush(Stream& stream, Keeping up_to);
  // Drops what is left, and takes no more.
  void close();

 private:
  struct Pending {
    MessageHeader header;
    size_t done;  // Of the header and the data together.
    bool is_lent;
    const std::byte* lent = nullptr;
    std::vector<std::byte> copy{};  // Of the end of the data.
  };

  // Says whether it has all been written.
  bool write(Stream& stream, Pending& pending);
  size_t write(Stream& stream, std::span<const iovec> pieces);

  std::vector<Pending> queue_;
  uint64_t end_ = 0;
  uint64_t written_ = 0;
  bool has_ended_ = false;
};

}  // namespace rf::transport
