// Cuts a stream of bytes into frames, each of which follows its length.
#pragma once

#include "base/sizes.hpp"
#include "base/wire.hpp"

namespace rf::bootstrap {

inline constexpr size_t kLongestFrame = 256 * kKiB;

class FrameDecoder {
 public:
  void feed(std::span<const std::byte> bytes) {
    bytes_.erase(bytes_.begin(), bytes_.begin() + static_cast<ptrdiff_t>(used_));
    used_ = 0;
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }

  // Empty if the frame has yet to come in full. Throws if it is too long.
  [[nodiscard]] std::optional<Bytes> next() {
    const std::span rest = std::span(bytes_).subspan(used_);
    if (rest.size() < sizeof(uint32_t)) return std::nullopt;
    const size_t length = WireReader(rest).get<uint32_t>();
    WireReader::check(length <= kLongestFrame);
    if (rest.size() < sizeof(uint32_t) + length) return std::nullopt;
    used_ += sizeof(uint32_t) + length;
    return WireReader(rest).get_list<Bytes>();
  }

 private:
  Bytes bytes_;
  size_t used_ = 0;
};

}  // namespace rf::bootstrap
