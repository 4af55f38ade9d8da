// What one measurement runs, and the size and bandwidth conventions of nccl-tests.
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace rf::bench {

enum class Collective : uint8_t {
  kAllReduce,
  kReduce,
  kReduceScatter,
  kAllGather,
  kBroadcast,
  kAllToAll,
  kBarrier,
  kSendRecv,  // Each rank sends to the next and receives from the previous.
  kGather,
  kScatter,
  kScan,
  kExclusiveScan,
  kPermute,  // From each rank to the next.
  // These get the same count for every rank.
  kAllGatherV,
  kGatherV,
  kScatterV,
  kAllToAllV,
  kAllToAllW,
  kReduceScatterV,
};

struct CollectiveInfo {
  Collective collective;
  const char* name;
  bool reduces = false;
  bool has_root = false;
  bool has_in_place = true;
  // Whether a buffer holds one block for each rank, and not just one block.
  bool sends_blocks = false;
  bool receives_blocks = false;
};

// In the order of the enumerators.
inline constexpr auto kCollectives = std::to_array<CollectiveInfo>({
    {.collective = Collective::kAllReduce, .name = "all_reduce", .reduces = true},
    {.collective = Collective::kReduce, .name = "reduce", .reduces = true, .has_root = true},
    {.collective = Collective::kReduceScatter,
     .name = "reduce_scatter",
     .reduces = true,
     .sends_blocks = true},
    {.collective = Collective::kAllGather, .name = "all_gather", .receives_blocks = true},
    {.collective = Collective::kBroadcast, .name = "broadcast", .has_root = true},
    {.collective = Collective::kAllToAll,
     .name = "all_to_all",
     .sends_blocks = true,
     .receives_blocks = true},
    {.collective = Collective::kBarrier, .name = "barrier", .has_in_place = false},
    {.collective = Collective::kSendRecv, .name = "send_recv", .has_in_place = false},
    {.collective = Collective::kGather,
     .name = "gather",
     .has_root = true,
     .receives_blocks = true},
    {.collective = Collective::kScatter, .name = "scatter", .has_root = true, .sends_blocks = true},
    {.collective = Collective::kScan, .name = "scan", .reduces = true},
    {.collective = Collective::kExclusiveScan, .name = "exclusive_scan", .reduces = true},
    {.collective = Collective::kPermute, .name = "permute"},
    {.collective = Collective::kAllGatherV, .name = "all_gather_v", .receives_blocks = true},
    {.collective = Collective::kGatherV,
     .name = "gather_v",
     .has_root = true,
     .receives_blocks = true},
    {.collective = Collective::kScatterV,
     .name = "scatter_v",
     .has_root = true,
     .sends_blocks = true},
    {.collective = Collective::kAllToAllV,
     .name = "all_to_all_v",
     .sends_blocks = true,
     .receives_blocks = true},
    {.collective = Collective::kAllToAllW,
     .name = "all_to_all_w",
     .sends_blocks = true,
     .receives_blocks = true},
    {.collective = Collective::kReduceScatterV,
     .name = "reduce_scatter_v",
     .reduces = true,
     .sends_blocks = true},
});

[[nodiscard]] constexpr const CollectiveInfo& describe(Collective collective) {
  return kCollectives[static_cast<size_t>(collective)];
}

// How a window of calls is made.
enum class Mode : uint8_t {
  kBlocking,
  kGrouped,
  kNonBlocking,  // All are started, and then all are awaited.
};
inline constexpr std::array kModeNames = {"blocking", "grouped", "non_blocking"};

struct Case {
  Collective collective = Collective::kAllReduce;
  rf_dtype dtype = RF_F32;
  rf_op op = RF_SUM;
  // Elements in one block: the count that the collective takes.
  size_t count = 0;
  // Empty: the ranks take turns.
  std::optional<int> root{};
  bool in_place = false;
  // The buffers come from rf_mem_alloc.
  bool shared = false;
  Mode mode = Mode::kBlocking;
  // How many calls are under way together, each with buffers of its own.
  int window = 1;
};

// The count whose larger buffer comes closest to bytes from below. Only 0 bytes give count 0.
[[nodiscard]] size_t count_for_size(Collective collective, rf_dtype dtype, size_t bytes, int ranks);

// Bytes in the larger of one rank's two buffers.
[[nodiscard]] size_t size_of(const Case& subject, int ranks);

// Bus bandwidth over algorithm bandwidth.
[[nodiscard]] double bus_factor(Collective collective, int ranks);

}  // namespace rf::bench
