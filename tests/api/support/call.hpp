// A call as plain data, so that tests can list, vary and print calls.
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace rf::test {

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = kKiB * kKiB;

enum Function : uint8_t {
  kAllReduce,
  kReduce,
  kReduceScatter,
  kReduceScatterV,
  kScan,
  kExclusiveScan,
  kAllGather,
  kAllGatherV,
  kAllToAll,
  kAllToAllV,
  kAllToAllW,
  kBroadcast,
  kGather,
  kGatherV,
  kScatter,
  kScatterV,
  kPermute,
  kBarrier,
  kSend,
  kRecv,
  kSendRecv
};

inline constexpr std::array kReductions = {kAllReduce,      kReduce, kReduceScatter,
                                           kReduceScatterV, kScan,   kExclusiveScan};
inline constexpr std::array kUnevenCollectives = {kReduceScatterV, kAllGatherV, kAllToAllV,
                                                  kAllToAllW,      kGatherV,    kScatterV};
inline constexpr std::array kDataCollectives = {
    kAllReduce, kReduce,     kReduceScatter, kReduceScatterV, kScan,      kExclusiveScan,
    kAllGather, kAllGatherV, kAllToAll,      kAllToAllV,      kAllToAllW, kBroadcast,
    kGather,    kGatherV,    kScatter,       kScatterV,       kPermute};
// One for each way in which data flows, for tests that cannot afford them all.
inline constexpr std::array kBasicCollectives = {kAllReduce, kReduce,   kReduceScatter,
                                                 kAllGather, kAllToAll, kBroadcast};

// Between them these lists force every algorithm that keeps the canonical order, so any call may be
// made under them.
inline constexpr std::array kAlgorithms = {"auto", "one_shot",
                                           "two_shot,scatter_all_gather,pairwise,all_gather:pat",
                                           "recursive_doubling,binomial_tree,bruck,dissemination",
                                           "halving_doubling,all_gather:ring,broadcast:ring"};
inline constexpr std::array kProtocols = {"auto", "ll", "ll128", "simple", "direct"};

struct Setting {
  const char* algorithm;
  const char* protocol;
};

// Every protocol and every entry of kAlgorithms, each once. Each turn pairs them differently.
[[nodiscard]] std::vector<Setting> varied_settings(size_t turn = 0);

inline constexpr rf_dtype kLastDtype = RF_I64_I64;

// One block of an uneven call, as a rank sees it that disagrees with the others.
struct Dissent {
  int sender = -1;
  int receiver = -1;
  size_t count = 0;
  rf_dtype dtype = 0;  // For all_to_all_w. Default: the block's usual type.
};

// A function ignores the fields that it has no argument for.
struct Call {
  Function function = kBarrier;
  size_t count = 0;  // Of each block, or with a shape the most that one may have.
  rf_dtype dtype = RF_F32;
  rf_op op = RF_SUM;
  int root = 0;  // For send and recv the peer, and for send_recv the target.
  // Seeds the counts, offsets and types of uneven blocks, and the pairs of a permute. With 0, equal
  // blocks lie end to end, and pairs form a ring. With an even shape, each two ranks send each
  // other alike, so that all_to_all_v and all_to_all_w can be in place.
  uint64_t shape = 0;
  size_t user_element_size = 0;
  int tag = 0;
  int source = RF_NO_RANK;
  Dissent dissent = {};

  [[nodiscard]] bool reduces() const { return function <= kExclusiveScan; }
  [[nodiscard]] bool is_message() const { return function >= kSend; }
  [[nodiscard]] bool is_uneven() const;
  [[nodiscard]] bool has_root() const;
  // Whether send holds a block for each rank, or recv does, on a rank that has that buffer.
  [[nodiscard]] bool splits_send() const;
  [[nodiscard]] bool splits_recv() const;
  // The number of blocks in a rank's buffers.
  [[nodiscard]] size_t send_blocks(int rank, int size) const;
  [[nodiscard]] size_t recv_blocks(int rank, int size) const;
  [[nodiscard]] size_t element_size() const;
};

[[nodiscard]] Call send_to(int peer, size_t count, rf_dtype dtype = RF_F32, int tag = 0);
[[nodiscard]] Call recv_from(int peer, size_t count, rf_dtype dtype = RF_F32, int tag = 0);
[[nodiscard]] Call send_recv(int target, int source, size_t count, int tag = 0);
// An f32 call whose longer buffer holds about this many bytes.
[[nodiscard]] Call call_of_size(Function function, size_t bytes, int size);
// Any collective, type, op, root and shape. Its longer buffer's length is log-uniform up to
// max_bytes.
[[nodiscard]] Call random_call(uint64_t seed, int size, size_t max_bytes);

[[nodiscard]] const char* name_of(Function function);
// Such as "reduce(count=4, f32, sum, root=0)", which is how error messages show an even call.
[[nodiscard]] std::string describe(const Call& call);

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
  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (size_t left = items.size(); left > 1; --left)
      std::swap(items[left - 1], items[below(left)]);
  }

 private:
  uint64_t state_;
};

}  // namespace rf::test
