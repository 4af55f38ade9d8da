// The one cost model. An algorithm counts what it does, and this turns the counts into time.
#pragma once

#include "algorithms/algorithm.hpp"

namespace rf::algorithms {

// What one rank does.
struct Load {
  // For each chunk, sent plus received.
  double messages = 0;
  double parts = 0;  // Of messages that are packed from several.
  // Bytes over the whole call.
  double sent = 0;      // Written into messages. Ranks that get the same copy share one message.
  double received = 0;  // Copied or folded out of messages.
  double local = 0;     // Copied or folded out of its own buffers, other than into a message.
};

// How the chunks of a long call follow each other.
enum class Flow : uint8_t {
  kLockstep,  // All ranks take one chunk through all hops, and then the next.
  kStaged,    // All ranks work at once, on several chunks.
  kRelayed,   // Chunks stream from rank to rank, and a rank idles until the first has come.
};

// Whose cache holds the staging that a sender writes.
enum class Traffic : uint8_t {
  kSwapped,  // Its own: it reuses the place of a message from the same peer.
  kOneWay,   // That of the last reader.
};

struct Work {
  Flow flow;
  Traffic traffic;
  int hops;            // The longest chain of messages that wait for each other.
  size_t part_bytes;   // The longest run of bytes that is cut into chunks.
  size_t chunk_bytes;  // 0 if not even one element of each part fits in a message.
  Load busiest;
  Load mean = busiest;
};

// For ranks that send round a ring, or one message to all the others.
[[nodiscard]] inline Traffic swapped_only_in_a_pair(const Problem& problem) {
  return problem.topology.ranks == 2 ? Traffic::kSwapped : Traffic::kOneWay;
}

[[nodiscard]] Offer price(const Problem& problem, const Work& work);

}  // namespace rf::algorithms
