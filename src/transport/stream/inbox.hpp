// Cuts what comes from a stream into messages. It trusts no length.
#pragma once

#include <optional>

#include "base/sizes.hpp"
#include "transport/stream/outbox.hpp"

namespace rf::transport {

class Source {
 public:
  // As much as there is, which may be nothing.
  [[nodiscard]] virtual size_t read(std::span<std::byte> room) = 0;

 protected:
  ~Source() = default;
};

class Inbox {
 public:
  // As Transport::try_peek. Once a message has been looked for with a sink, it must always be with
  // the same. Throws if it has the expected stamp but another size; peer is for that error.
  [[nodiscard]] Arrival peek(Source& source, const Message& message, std::span<std::byte> sink,
                             int peer);
  // After a peek that gave data.
  void release();

  // Whether any of a message has come.
  [[nodiscard]] bool has_any(Source& source);

 private:
  // Says whether there are that many bytes, and reads no more than wanted or a page to get them.
  // They are moved to start, if they have to be moved at all.
  [[nodiscard]] bool fill(Source& source, size_t needed, size_t wanted, size_t start);
  [[nodiscard]] bool fill_sink(Source& source, std::byte* sink);
  [[nodiscard]] std::byte* at(size_t offset) {
    return reinterpret_cast<std::byte*>(lines_.data()) + offset;
  }

  std::vector<CacheLine> lines_;
  size_t begin_ = 0;
  size_t end_ = 0;
  std::optional<MessageHeader> header_;  // Of the oldest message. It is no longer in lines_.
  std::optional<size_t> sunk_bytes_;     // Set if that message goes straight to its sink.
};

}  // namespace rf::transport
