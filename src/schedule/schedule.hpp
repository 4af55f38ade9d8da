// One rank's part in a call, as data. It names no address, so it serves every call of its shape.
//
// A schedule runs in rounds, and each round goes through the steps in order. In round k a step
// handles chunk k - lag of its bytes, if there is such a chunk. So its size does not grow with the
// message, and lags make a pipeline. A step of 0 bytes has one chunk, which is empty.
//
// Sizes count the bytes of elements. Partial results may take `growth` times as many, and are kept
// only in scratch and in messages. Each byte of the output is written at most once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace rf::schedule {

// kOwnScale and kScales are for premul_sum.
enum class Region : uint8_t { kInput, kOutput, kOwnScale, kScales, kScratch, kNone };

struct Place {
  Region region = Region::kNone;
  size_t offset = 0;  // In scratch, an index into Schedule::slots.

  explicit operator bool() const { return region != Region::kNone; }
};

// Holds the chunks of one value from the round that writes them to the last that reads them.
struct Slot {
  size_t offset;
  uint32_t depth;  // How many chunks.
};

// Some neighbours in Schedule::peers or Schedule::parts.
struct Stretch {
  uint32_t first = 0;
  uint32_t count = 0;
};
using Peers = Stretch;

enum class Action : uint8_t {
  kCopy,  // From source to sink or to peers, or from one peer to sink.
  kZero,  // Fills sink.
  // The three folds take their operands in the canonical tree, and write to sink and to peers.
  kFold,      // From the inputs of ranks 0, 1, ... to a final result.
  kCombine,   // From partial results, and perhaps this rank's input, to a partial result.
  kComplete,  // From the same to a final result.
};

// A step's messages hold one chunk of each of its parts, end to end.
struct Part {
  size_t bytes = 0;
  Place source{};
  Place second{};  // In scratch: one more operand, which follows source.
  Place sink{};
};

struct Step {
  Action action = Action::kCopy;
  Peers from{};
  uint32_t source_index = 0;  // How many of from stand before source in a fold.
  Peers to{};
  uint32_t terms = 0;  // For kComplete: how many ranks' inputs the result holds.
  // Not 0 if only the sender and its receiver know the size. Then they must have the same label.
  uint64_t label = 0;

  // The builder sets these.
  uint32_t lag = 0;
  Stretch parts{};
  size_t bytes = 0;  // Of the longest part.
};

struct Chunk {
  size_t offset;
  size_t bytes;
};

struct Schedule {
  std::vector<Step> steps;
  std::vector<Part> parts;
  std::vector<int> peers;
  std::vector<Slot> slots;
  size_t chunk_bytes = 0;
  size_t growth = 1;
  size_t rounds = 0;
  size_t scratch_bytes = 0;
  // In place, no input is overwritten before the peers that it was sent to have read it. So they
  // may read it where it lies.
  bool overwrites_after_reads = false;

  [[nodiscard]] std::span<const int> ranks(Peers stretch) const {
    return {peers.data() + stretch.first, stretch.count};
  }
  [[nodiscard]] std::span<const Part> parts_of(const Step& step) const {
    return {parts.data() + step.parts.first, step.parts.count};
  }

  // The chunk of the step's longest part. Empty if the step rests in that round.
  [[nodiscard]] std::optional<Chunk> chunk(const Step& step, size_t round) const {
    if (round < step.lag) return std::nullopt;
    const size_t offset = (round - step.lag) * chunk_bytes;
    if (offset >= step.bytes && offset != 0) return std::nullopt;
    return Chunk{offset, std::min(chunk_bytes, step.bytes - offset)};
  }

  // How much of a chunk of its step a part has.
  [[nodiscard]] static size_t bytes_in(const Part& part, Chunk chunk) {
    return std::min(chunk.bytes, part.bytes - std::min(part.bytes, chunk.offset));
  }

  // Where in its region a chunk of place starts.
  [[nodiscard]] size_t locate(Place place, Chunk chunk) const {
    if (place.region != Region::kScratch) return place.offset + chunk.offset;
    const Slot& slot = slots[place.offset];
    return slot.offset + chunk.offset % (slot.depth * chunk_bytes) * growth;
  }
};

}  // namespace rf::schedule
