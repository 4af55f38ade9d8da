// One attempt to agree on who stays in a shrunk communicator. Lives in shared memory.
//
// Any rank may propose a list. One compare-and-swap picks the winner, so all ranks read the same
// result, whoever dies or stalls meanwhile.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace rf::comm {

// How many attempts one communicator allows.
inline constexpr int kBallots = 64;

class Ballot {
 public:
  enum class Result : int32_t { kOpen, kNoQuorum, kAbandoned, kDecided };

  [[nodiscard]] static size_t shared_bytes(int size);

  Ballot(std::byte* memory, int size);

  void arrive(int rank) const { insert(kArrived, rank); }
  void exclude(int rank) const { insert(kExcluded, rank); }
  [[nodiscard]] bool has_arrived(int rank) const { return contains(kArrived, rank); }
  [[nodiscard]] bool is_excluded(int rank) const { return contains(kExcluded, rank); }

  // Neither has any effect once there is a result. A rank proposes at most once.
  void propose(int proposer, std::span<const int> members) const;
  void close(Result result) const { settle(static_cast<int32_t>(result)); }

  [[nodiscard]] Result result() const;
  // After kDecided. In rising order.
  [[nodiscard]] std::vector<int> members() const;

 private:
  // The sets of ranks, each a bitmap. The proposals follow, by proposer.
  static constexpr size_t kArrived = 0;
  static constexpr size_t kExcluded = 1;
  static constexpr size_t kFirstProposal = 2;

  [[nodiscard]] std::atomic<uint32_t>& word(size_t set, int rank) const;
  void insert(size_t set, int rank) const;
  [[nodiscard]] bool contains(size_t set, int rank) const;
  void settle(int32_t value) const;

  int size_;
  std::atomic<int32_t>* result_;  // A Result, or kDecided + the winning proposer.
  std::atomic<uint32_t>* sets_;
};

}  // namespace rf::comm
