// What all ranks must agree on in a collective call.
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace rf {

enum class Collective : uint8_t {
  kRefused,  // Any call with bad arguments.
  kAllReduce,
  kReduce,
  kReduceScatter,
  kAllGather,
  kAllToAll,
  kBroadcast,
  kBarrier,
  kGather,
  kScatter,
  kScan,
  kExclusiveScan,
  kPermute,
  kReduceScatterV,
  kAllGatherV,
  kGatherV,
  kScatterV,
  kAllToAllV,
  kAllToAllW,
  kSplit,         // The all_gather with which a split or a dup begins.
  kShardedTable,  // The all_to_all with which a call on a sharded table begins.
};

struct CollectiveInfo {
  enum Trait : uint8_t {
    kReduces = 1,
    kHasRoot = 2,
    kSendsBlocks = 4,     // send holds a block for each rank.
    kReceivesBlocks = 8,  // So does recv.
    kUneven = 16,         // Each block has a count of its own.
  };

  Collective collective;
  const char* name;
  uint8_t traits;

  [[nodiscard]] constexpr bool has(Trait trait) const { return (traits & trait) != 0; }
};

// In the order of the enumeration.
inline constexpr auto kCollectives = [] {
  using enum Collective;
  using enum CollectiveInfo::Trait;
  return std::to_array<CollectiveInfo>({
      {kRefused, "a collective", 0},
      {kAllReduce, "all_reduce", kReduces},
      {kReduce, "reduce", kReduces | kHasRoot},
      {kReduceScatter, "reduce_scatter", kReduces | kSendsBlocks},
      {kAllGather, "all_gather", kReceivesBlocks},
      {kAllToAll, "all_to_all", kSendsBlocks | kReceivesBlocks},
      {kBroadcast, "broadcast", kHasRoot},
      {kBarrier, "barrier", 0},
      {kGather, "gather", kHasRoot | kReceivesBlocks},
      {kScatter, "scatter", kHasRoot | kSendsBlocks},
      {kScan, "scan", kReduces},
      {kExclusiveScan, "exclusive_scan", kReduces},
      {kPermute, "permute", 0},
      {kReduceScatterV, "reduce_scatter_v", kReduces | kSendsBlocks | kUneven},
      {kAllGatherV, "all_gather_v", kReceivesBlocks | kUneven},
      {kGatherV, "gather_v", kHasRoot | kReceivesBlocks | kUneven},
      {kScatterV, "scatter_v", kHasRoot | kSendsBlocks | kUneven},
      {kAllToAllV, "all_to_all_v", kSendsBlocks | kReceivesBlocks | kUneven},
      {kAllToAllW, "all_to_all_w", kSendsBlocks | kReceivesBlocks | kUneven},
      {kSplit, "comm_split", kReceivesBlocks},
      {kShardedTable, "sharded_table", kSendsBlocks | kReceivesBlocks},
  });
}();

// Safe for any value, since it may come from a peer.
[[nodiscard]] constexpr const CollectiveInfo& info_of(Collective collective) {
  const auto index = static_cast<size_t>(collective);
  return kCollectives[index < kCollectives.size() ? index : 0];
}

// Among those that have a function in the C ABI; nullptr if there is none.
[[nodiscard]] const CollectiveInfo* find_collective(std::string_view name);

[[nodiscard]] constexpr const char* collective_name(Collective collective) {
  return info_of(collective).name;
}
[[nodiscard]] constexpr bool is_reduction(Collective collective) {
  return info_of(collective).has(CollectiveInfo::kReduces);
}
[[nodiscard]] constexpr bool has_root(Collective collective) {
  return info_of(collective).has(CollectiveInfo::kHasRoot);
}
[[nodiscard]] constexpr bool is_uneven(Collective collective) {
  return info_of(collective).has(CollectiveInfo::kUneven);
}

// The one whose algorithms serve it. The library's own calls have names of their own only so that
// they never pair with a caller's.
[[nodiscard]] constexpr Collective carried_out_as(Collective collective) {
  if (collective == Collective::kSplit) return Collective::kAllGather;
  return collective == Collective::kShardedTable ? Collective::kAllToAll : collective;
}

// Whether a rank that completes it knows that all ranks have made the same calls up to this one.
[[nodiscard]] constexpr bool synchronises(Collective collective) {
  using enum Collective;
  return collective == kAllReduce || collective == kReduceScatter || collective == kAllGather ||
         collective == kAllToAll || collective == kBarrier || collective == kSplit ||
         collective == kShardedTable;
}

// A bijection that spreads each bit over the word.
[[nodiscard]] constexpr uint64_t scramble(uint64_t value) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  value = (value + 1) * kGoldenRatio;
  return value ^ (value >> 29);
}

// A few words, so that it is quick to compare, hash and publish. The default is a refused call.
struct Signature {
  static constexpr uint64_t kOnDevice = uint64_t{1} << 39;
  static_assert(RF_MAX_USER_ELEMENT_SIZE < kOnDevice >> 24);

  // 0 where only each sender and its receiver know it. For reduce_scatter_v, the sum.
  uint64_t count = 0;
  uint64_t kind = 0;
  // A checksum of the pairs of a permute, or of the counts of a reduce_scatter_v.
  uint64_t checksum = 0;

  // Arguments are valid, or 0 where the collective has none.
  [[nodiscard]] static constexpr Signature make(Collective collective, uint64_t count,
                                                rf_dtype dtype, rf_op op, int root,
                                                size_t user_element_size = 0) {
    return {count, static_cast<uint64_t>(collective) | static_cast<uint64_t>(dtype) << 8 |
                       static_cast<uint64_t>(op) << 16 | user_element_size << 24 |
                       static_cast<uint64_t>(root) << 40};
  }

  [[nodiscard]] Collective collective() const { return static_cast<Collective>(kind & 0xFF); }
  [[nodiscard]] rf_dtype dtype() const { return static_cast<uint8_t>(kind >> 8); }
  [[nodiscard]] rf_op op() const { return static_cast<uint8_t>(kind >> 16); }
  [[nodiscard]] size_t user_element_size() const { return (kind >> 24) & 0x7FFF; }
  [[nodiscard]] int root() const { return static_cast<int>(kind >> 40); }

  [[nodiscard]] bool is_on_device() const { return (kind & kOnDevice) != 0; }
  [[nodiscard]] Signature on_device() const { return {count, kind | kOnDevice, checksum}; }

  bool operator==(const Signature&) const = default;

  // Extends the digest of a sequence of calls by this one. Each stage is a bijection, so two
  // sequences that differ in one word of one call never have the same digest.
  [[nodiscard]] constexpr uint64_t chain(uint64_t digest) const {
    return scramble(scramble(scramble(digest ^ count) ^ kind) ^ checksum);
  }
};

// Such as "all_reduce(count=4, f32, sum)". Safe for any bits, since they may come from a peer.
[[nodiscard]] std::string describe(const Signature& signature);

// What only a sender and its receiver know of a block, exactly, in one word. count is below 2^56.
[[nodiscard]] constexpr uint64_t make_label(uint64_t count, rf_dtype dtype) {
  return count << 8 | static_cast<uint64_t>(dtype);
}

// In place of a type, for the bytes with which a send from device memory begins.
inline constexpr rf_dtype kDeviceHeader = 0x7F;

// "count=4, f32".
[[nodiscard]] std::string describe_label(uint64_t label);

}  // namespace rf
