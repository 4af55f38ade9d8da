// The messages of the point-to-point lane. Each describes itself in its stamp.
#pragma once

#include "transport/transport.hpp"

#include <rankfold/rankfold.h>

namespace rf::engine {

struct Frame {
  enum class Kind : uint8_t {
    kNone,
    kWhole,         // All the data of a short message.
    kAnnouncement,  // An Announcement, which begins a longer one.
    kData,
    kClearance,  // From the receiver: the announced message has met its receive.
  };

  Kind kind = Kind::kNone;
  uint32_t key = 0;  // In the first frame of a message its tag, and in the others its id.
  size_t bytes = 0;  // Below 4 MiB.
  rf_dtype dtype = 0;

  [[nodiscard]] static Frame from_stamp(uint64_t stamp) {
    return {static_cast<Kind>(stamp & 0x7), static_cast<uint32_t>(stamp >> 32),
            stamp >> 10 & 0x3FFFFF, static_cast<rf_dtype>(stamp >> 3 & 0x7F)};
  }

  [[nodiscard]] transport::Message message() const {
    return {transport::Lane::kPointToPoint, bytes,
            static_cast<uint64_t>(kind) | static_cast<uint64_t>(dtype) << 3 | bytes << 10 |
                uint64_t{key} << 32};
  }
};

struct Announcement {
  uint64_t count;
  uint32_t id;
  uint32_t needs_clearance;
};

// What its first frame says of a message.
struct Envelope {
  int tag;
  rf_dtype dtype;
  Announcement announcement;
};

}  // namespace rf::engine
