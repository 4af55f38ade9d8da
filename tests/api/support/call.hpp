// A call as plain data, so that tests can list, vary and print calls.
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace rf::test {

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = kKiB * kKiB;

enum Function : uint8_t {
  kAllReduce,
  kReduce,
  kReduceScatter,
  kAllGather,
  kAllToAll,
  kBroadcast,
  kBarrier,
  kSend,
  kRecv
};

inline constexpr std::array kReductions = {kAllReduce, kReduce, kReduceScatter};
inline constexpr std::array kDataCollectives = {kAllReduce, kReduce,   kReduceScatter,
                                                kAllGather, kAllToAll, kBroadcast};
inline constexpr std::array kAlgorithms = {"auto", "one_shot", "two_shot"};
inline constexpr std::array kProtocols = {"auto", "ll", "ll128", "simple"};

// A function ignores the fields that it has no argument for.
struct Call {
  Function function = kBarrier;
  size_t count = 0;
  rf_dtype dtype = RF_F32;
  rf_op op = RF_SUM;
  int root = 0;  // For send and recv, the peer.

  bool operator==(const Call&) const = default;
  [[nodiscard]] bool reduces() const { return function <= kReduceScatter; }
  [[nodiscard]] bool has_root() const { return function == kReduce || function == kBroadcast; }
  // The lengths of a rank's buffers, in blocks of count elements.
  [[nodiscard]] size_t send_blocks(int rank, int size) const;
  [[nodiscard]] size_t recv_blocks(int rank, int size) const;
};

[[nodiscard]] Call send_to(int peer, size_t count, rf_dtype dtype = RF_F32);
[[nodiscard]] Call recv_from(int peer, size_t count, rf_dtype dtype = RF_F32);
// An f32 call whose longer buffer holds about this many bytes.
[[nodiscard]] Call call_of_size(Function function, size_t bytes, int size);
// Any collective, type, op and root. Its longer buffer's length is log-uniform up to max_bytes.
[[nodiscard]] Call random_call(uint64_t seed, int size, size_t max_bytes);

// As error messages show it: "reduce(count=4, f32, sum, root=0)".
[[nodiscard]] std::string describe(const Call& call);

rf_status invoke(rf_comm* comm, const Call& call, const void* send, void* recv,
                 const rf_call_options* options = nullptr);

[[nodiscard]] bool is_float(rf_dtype dtype);
[[nodiscard]] bool has_op(rf_dtype dtype, rf_op op);
[[nodiscard]] std::vector<rf_op> ops_of(rf_dtype dtype);

// A small generator that gives every rank the same numbers from the same seed (SplitMix64).
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31U);
  }
  uint64_t below(uint64_t bound) { return next() % bound; }
  // An independent generator for each key.
  [[nodiscard]] Random branch(uint64_t key) const {
    return Random(Random(state_ ^ Random(key).next()).next());
  }

 private:
  uint64_t state_;
};

}  // namespace rf::test
