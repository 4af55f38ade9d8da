// A send or a receive as the engine sees it.
#pragma once

#include "engine/timeline.hpp"

namespace rf::engine {

struct Transfer {
  enum class Stage : uint8_t {
    kPosted,
    kNeedsClearance,  // Matched or announced; its data waits for the receiver's word.
    kFlowing,
    kLent,  // All has been sent, but the receiver has yet to read some of it in place.
    kDone,
  };

  bool sending = false;
  int peer = 0;
  int tag = 0;  // Negative ones are the library's own.
  rf_dtype dtype = 0;
  uint64_t count = 0;         // Below 2^56.
  std::byte* data = nullptr;  // A send only reads it.
  size_t bytes = 0;
  size_t chunk_bytes = 0;
  bool stream = false;  // See Courier.

  // The mailbox sets the rest.
  Stage stage = Stage::kPosted;
  uint32_t id = 0;  // Names the message among those in several frames from its sender.
  size_t bytes_done = 0;
  uint64_t loan_mark = 0;  // 0 unless some of it was lent.
  uint64_t unpaid = 0;
  Transfer* next = nullptr;
  Timeline timeline{};

  [[nodiscard]] const char* name() const { return sending ? "send" : "recv"; }
  [[nodiscard]] bool is_done() const { return stage == Stage::kDone; }
  // Grows with any work done.
  [[nodiscard]] uint64_t progress() const {
    return bytes_done + (static_cast<uint64_t>(stage) << 16) - unpaid;
  }
};

}  // namespace rf::engine
