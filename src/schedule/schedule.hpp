// One rank's part in a call, as data. It names no address, so it serves every call of its shape.
//
// A schedule runs in rounds, and each round goes through the steps in order. In round k a step
// handles chunk k - lag of its bytes, if there is such a chunk. So its size does not grow with the
// message, and lags make a pipeline. A step of 0 bytes has one chunk, which is empty.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace rf::schedule {

// The memory that a call brings. kOwnScale and kScales are for premul_sum.
enum class Region : uint8_t { kInput, kOutput, kOwnScale, kScales, kNone };
inline constexpr size_t kRegions = static_cast<size_t>(Region::kNone);

struct Place {
  Region region = Region::kNone;
  size_t offset = 0;

  explicit operator bool() const { return region != Region::kNone; }
};

// A stretch of Schedule::peers.
struct Peers {
  uint32_t first = 0;
  uint32_t count = 0;
};

enum class Action : uint8_t {
  kCopy,  // From source to sink or to peers, or from one peer to sink.
  kFold,  // The canonical fold of source and all of from.
};

// Reads one chunk from each source, and writes the result to each sink.
struct Step {
  Action action = Action::kCopy;
  size_t bytes = 0;
  uint32_t lag = 0;

  Place source{};
  Peers from{};
  uint32_t source_index = 0;  // How many of from stand before source in a fold.

  Place sink{};
  Peers to{};
};

struct Chunk {
  size_t offset;
  size_t bytes;
};

struct Schedule {
  std::vector<Step> steps;
  std::vector<int> peers;
  size_t chunk_bytes = 0;
  size_t rounds = 0;

  [[nodiscard]] std::span<const int> ranks(Peers stretch) const {
    return {peers.data() + stretch.first, stretch.count};
  }

  // Empty if the step rests in that round.
  [[nodiscard]] std::optional<Chunk> chunk(const Step& step, size_t round) const {
    if (round < step.lag) return std::nullopt;
    const size_t offset = (round - step.lag) * chunk_bytes;
    if (offset >= step.bytes && offset != 0) return std::nullopt;
    return Chunk{offset, std::min(chunk_bytes, step.bytes - offset)};
  }
};

}  // namespace rf::schedule
