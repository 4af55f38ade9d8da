// The one cost model. An algorithm counts what it does, and this turns the counts into time.
#pragma once

#include <bit>
#include <optional>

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

// Whom a rank exchanges messages with.
enum class Partners : uint8_t {
  kAll,
  kNext,       // Its neighbours in the ring.
  kButterfly,  // Rank xor 1, 2, 4, ...
  kShifts,     // The ranks 1, 2, 4, ... ahead and behind.
  kTree,       // Half of all edges join neighbours, a quarter join ranks 2 apart, and so on.
};

// From this and the placement follows what crosses between hosts.
struct Reach {
  Partners partners = Partners::kAll;
  double tilt = 1;    // The bytes at one distance, over those at half of it.
  double copies = 1;  // How many ranks get each byte that the busiest sends.
};

// The part of the work that crosses between hosts. A message counts once for each receiver.
struct Crossing {
  Load busiest{};
  Load mean{};
  double hops = 0;
  double link_bytes = 0;   // Into the busiest host, where that is more than the loads imply.
  double connections = 0;  // Of the busiest rank, where they grow with the number of ranks.
};

struct Work {
  Flow flow;
  Traffic traffic;
  int hops;            // The longest chain of messages that wait for each other.
  size_t part_bytes;   // The longest run of bytes that is cut into chunks.
  size_t chunk_bytes;  // 0 if not even one element of each part fits in a message.
  Load busiest;
  Load mean = busiest;
  Reach reach{};
  std::optional<Crossing> crossing{};  // Instead of reach, if the algorithm knows of hosts.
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
