// Where a rank puts the messages that it lends to other cores.
//
// A store to a line that another core's own cache holds is several times slower than one to a line
// in the shared cache. So these messages go round more memory than a core can cache, and by the
// time a place is used again its readers have let go of it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/sizes.hpp"

namespace rf::transport::shm {

class Carousel {
 public:
  // Shorter ones gain too little to pay for the pages.
  static constexpr size_t kShortestMessage = 16 * kKiB;

  // No message is longer than a sector.
  Carousel(size_t sectors, size_t sector_bytes)
      : sector_bytes_(sector_bytes), messages_in_(sectors) {}

  // The offset of room for a message; empty if every sector holds one that is still lent.
  [[nodiscard]] std::optional<size_t> take(size_t bytes) {
    if (messages_in_.empty() || (used_ + bytes > sector_bytes_ && !turn())) return std::nullopt;
    ++messages_in_[sector_];
    const size_t offset = sector_ * sector_bytes_ + used_;
    // A reader's processor fetches ahead as far as the end of a page.
    used_ += round_up(bytes, kPageBytes);
    note_traffic(bytes);
    return offset;
  }

  void give_back(size_t offset) { --messages_in_[offset / sector_bytes_]; }

  // What this rank reads, its readers probably match, and that clears their caches too. A lap can
  // then be shorter, which leaves fewer pages for all of them to map.
  void note_traffic(size_t bytes) { lap_traffic_ += bytes; }

 private:
  bool turn() {
    const size_t sectors = messages_in_.size();
    const size_t first = lap_traffic_ >= sectors * sector_bytes_ ? 0 : sector_ + 1;
    for (size_t step = 0; step < sectors; ++step) {
      const size_t sector = (first + step) % sectors;
      if (messages_in_[sector] != 0) continue;
      if (first == 0 || sector <= sector_) lap_traffic_ = 0;
      sector_ = sector;
      used_ = 0;
      return true;
    }
    return false;
  }

  size_t sector_bytes_;
  std::vector<uint32_t> messages_in_;  // By sector.
  size_t sector_ = 0;
  size_t used_ = 0;  // Of that sector.
  size_t lap_traffic_ = 0;
};

}  // namespace rf::transport::shm
