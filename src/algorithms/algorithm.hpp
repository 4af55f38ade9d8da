// What an algorithm is told, and what it must provide. Algorithms are pure functions.
//
// In their cost formulas n is the number of ranks, L is ceil(log2 n) and m is Problem::bytes. A hop
// is one hand-off between cores; bytes are those that one rank reads from other ranks.
#pragma once

#include <span>

#include "base/placement.hpp"
#include "base/signature.hpp"
#include "base/sizes.hpp"
#include "schedule/builder.hpp"

namespace rf::algorithms {

// The bytes of one premul_sum factor.
inline constexpr size_t kScaleBytes = 8;

struct Topology {
  int ranks;
  int cores;  // That the ranks have between them.
  size_t max_message_bytes;
  const Placement* placement = nullptr;  // Null if all ranks share one host.
  bool is_one_machine = false;  // The hosts are parts of one machine, so no wire joins them.

  [[nodiscard]] int hosts() const { return placement == nullptr ? 1 : placement->hosts(); }
  [[nodiscard]] bool is_crowded() const { return ranks > cores; }
};

// All that a choice may depend on. It is the same on every rank.
struct Problem {
  Collective collective;
  // count times the element size; so of one block, where there are such. Of uneven blocks, the
  // longest in a reduce_scatter_v, and otherwise 0, since no rank knows them all.
  size_t bytes = 0;
  size_t element_bytes = 1;  // Any size up to max_message_bytes. 1 in calls that only copy.
  size_t growth = 1;         // The size of a partial result over that of an element.
  int root = 0;
  bool has_scales = false;  // It is a premul_sum.
  Topology topology;
  bool may_reorder = false;  // Its fold need not be the canonical one. See Policy::may_reorder.
};

struct Block {
  size_t offset = 0;
  size_t bytes = 0;
  uint64_t label = 0;  // See Step::label.

  bool operator==(const Block&) const = default;
};

inline constexpr int kNobody = -1;

// What one rank adds to the problem of an uneven collective or a permute.
struct Blocks {
  // In the input and the output: one for each rank, or one alone where the buffer is one block, or
  // none where this rank ignores the buffer.
  std::span<const Block> sent{};
  std::span<const Block> received{};
  // A reduce_scatter_v whose output starts where its input does.
  bool overwrites_start = false;
  // Of a permute. They may be this rank.
  int source = kNobody;
  int target = kNobody;
};

struct Offer {
  // Why the algorithm cannot serve the problem; null if it can.
  const char* obstacle = nullptr;
  double nanoseconds = 0;
  size_t chunk_bytes = 0;
};

enum class Order : uint8_t {
  kCanonical,  // Unless the problem may be reordered. Or it folds nothing.
  kRotated,
};

struct Entry {
  Collective collective;
  const char* name;
  Order order;
  Offer (*offer)(const Problem& problem);
  void (*build)(schedule::Builder& builder, const Problem& problem, const Blocks& blocks);
};

}  // namespace rf::algorithms
