// The one cost model. An algorithm counts what it does, and this turns the counts into time.
#pragma once

#include "algorithms/algorithm.hpp"

namespace rf::algorithms {

// What one rank does.
struct Load {
  double messages = 0;  // Sent plus received, for each chunk.
  // Bytes over the whole call.
  double sent = 0;      // Written into messages. Ranks that get the same copy share one message.
  double received = 0;  // Copied or folded out of messages.
  double local = 0;     // Copied or folded from one of its own buffers to another.
};

// How the chunks of a long call follow each other.
enum class Flow : uint8_t {
  kLockstep,  // All ranks take one chunk through all hops, and then the next.
  kStaged,    // All ranks work at once, on several chunks.
  kRelayed,   // Chunks stream from rank to rank, and a rank idles until the first has come.
};

struct Work {
  Flow flow;
  int hops;            // The longest chain of messages that wait for each other.
  size_t part_bytes;   // The longest run of bytes that is cut into chunks.
  size_t chunk_bytes;  // 0 if not even one element of each part fits in a message.
  Load busiest;
  Load mean = busiest;
};

[[nodiscard]] Offer price(const Problem& problem, const Work& work);

}  // namespace rf::algorithms
