// What the schedules of one call must achieve, and within what limits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace rf::schedule {

struct Range {
  size_t offset = 0;
  size_t bytes = 0;

  [[nodiscard]] size_t end() const { return offset + bytes; }
};

// What a range of the output must hold. Even if the range is empty, word from each of the ranks
// must have arrived: that is what makes a barrier, and what checks a call with count 0.
struct Result {
  enum class Kind : uint8_t { kCopy, kFold, kZero };

  Kind kind = Kind::kZero;
  Range output{};
  // It comes from the inputs of these ranks, at this offset.
  int first_rank = 0;
  int end_rank = 0;
  size_t input_offset = 0;
};

// One way in which a rank's buffers may overlap.
struct InPlace {
  ptrdiff_t shift = 0;  // Byte i of the input is byte i + shift of the output.
  // If not, the engine lends the input to peers throughout, so nothing may be written over it.
  bool changes_input = true;
};

struct Duty {
  std::vector<Range> input;  // All that may be read.
  std::vector<Result> output;
  std::vector<InPlace> in_place;
};

struct Specification {
  std::vector<Duty> duties;  // One for each rank.
  size_t element_bytes = 1;
  size_t growth = 1;
  size_t scale_bytes = 0;  // 0 unless it is a premul_sum.
  // Otherwise a fold takes each input once, in any order that is the same on all ranks.
  bool is_canonical = true;
  bool synchronises = false;  // No rank ends without word from every rank.
  bool needs_labels = false;  // Only senders and their receivers know the sizes.
  size_t max_message_bytes = 0;
  size_t messages_in_flight = 0;  // From one rank to another.
};

}  // namespace rf::schedule
