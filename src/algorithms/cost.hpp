// The one cost model. An algorithm counts what it does, and this turns the counts into time.
#pragma once

#include <bit>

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

// Where ranks send to some and hear from others, unless there are only two.
[[nodiscard]] inline Traffic one_way_beyond_two(const Problem& problem) {
  return problem.topology.ranks == 2 ? Traffic::kSwapped : Traffic::kOneWay;
}

// For the pairs of butterfly.hpp, where a stand-in serves ranks that do not answer it.
[[nodiscard]] inline Traffic traffic_in_a_butterfly(const Problem& problem) {
  const auto ranks = static_cast<unsigned>(problem.topology.ranks);
  return std::has_single_bit(ranks) ? Traffic::kSwapped : Traffic::kOneWay;
}

[[nodiscard]] Offer price(const Problem& problem, const Work& work);

}  // namespace rf::algorithms
