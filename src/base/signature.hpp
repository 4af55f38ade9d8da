// What all ranks must agree on in a collective call.
#pragma once

#include <rankfold/rankfold.h>

#include <cstdint>
#include <string>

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
};

[[nodiscard]] const char* collective_name(Collective collective);

[[nodiscard]] constexpr bool is_reduction(Collective collective) {
  return collective == Collective::kAllReduce || collective == Collective::kReduce ||
         collective == Collective::kReduceScatter;
}

[[nodiscard]] constexpr bool has_root(Collective collective) {
  return collective == Collective::kReduce || collective == Collective::kBroadcast;
}

// Two words, so that it is quick to compare, hash and publish. The default is a refused call.
struct Signature {
  uint64_t count = 0;
  uint64_t kind = 0;

  // Arguments are valid, or 0 where the collective has none.
  [[nodiscard]] static constexpr Signature make(Collective collective, uint64_t count,
                                                rf_dtype dtype, rf_op op, int root) {
    return {count, static_cast<uint64_t>(collective) | static_cast<uint64_t>(dtype) << 8 |
                       static_cast<uint64_t>(op) << 16 | static_cast<uint64_t>(root) << 32};
  }

  [[nodiscard]] Collective collective() const { return static_cast<Collective>(kind & 0xFF); }
  [[nodiscard]] rf_dtype dtype() const { return static_cast<uint8_t>(kind >> 8); }
  [[nodiscard]] rf_op op() const { return static_cast<uint8_t>(kind >> 16); }
  [[nodiscard]] int root() const { return static_cast<int>(kind >> 32); }

  bool operator==(const Signature&) const = default;

  // Extends the digest of a sequence of calls by this one. Each stage is a bijection, so two
  // sequences that differ in one word of one call never have the same digest.
  [[nodiscard]] constexpr uint64_t chain(uint64_t digest) const {
    return scramble(scramble(digest ^ count) ^ kind);
  }

 private:
  static constexpr uint64_t scramble(uint64_t value) {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    value = (value + 1) * kGoldenRatio;
    return value ^ (value >> 29);
  }
};

// Such as "all_reduce(count=4, f32, sum)". Safe for any bits, since they may come from a peer.
[[nodiscard]] std::string describe(const Signature& signature);

// "count=4, f32".
[[nodiscard]] std::string describe_data(uint64_t count, rf_dtype dtype);

}  // namespace rf
