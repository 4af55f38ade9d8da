// Numbers this rank's collectives and publishes their signatures.
//
// Every message is stamped with the digest of all calls so far, so a receiver notices any
// disagreement with its sender for free. The published history serves to explain one, and to find
// those in which no message arrives.
#pragma once

#include "base/signature.hpp"
#include "engine/board.hpp"

namespace rf::engine {

// At every so many calls a rank waits until all have reached the checkpoint before. That keeps
// the first call on which they disagree within everybody's history.
inline constexpr uint64_t kCheckpointCalls = kCallHistory / 4;

// Between hosts a checkpoint is a barrier, and is needed only after so many calls of which none
// synchronises.
inline constexpr uint64_t kFenceCalls = kCallHistory / 2;

class CallLog {
 public:
  explicit CallLog(RankRecord& own) : own_(own) {}

  void enter(const Signature& signature) {
    digest_ = signature.chain(digest_);
    CallRecord& record = own_.history[++number_ % kCallHistory];
    record.count.store(signature.count, std::memory_order_relaxed);
    record.kind.store(signature.kind, std::memory_order_relaxed);
    record.checksum.store(signature.checksum, std::memory_order_relaxed);
    record.digest.store(digest_, std::memory_order_relaxed);
    own_.entered.store(number_, std::memory_order_release);
  }

  // Calls complete in order.
  void complete(uint64_t number) { own_.completed.store(number, std::memory_order_release); }

  // Of the latest call.
  [[nodiscard]] uint64_t number() const { return number_; }
  [[nodiscard]] uint64_t digest() const { return digest_; }

 private:
  RankRecord& own_;
  uint64_t number_ = 0;
  uint64_t digest_ = 0;
};

// For a call that the rank has entered, and that is still in its history.
[[nodiscard]] Signature recorded_signature(const RankRecord& record, uint64_t call);

// The last call that the rank has completed and that synchronises, if that is in its history; or 0.
// All ranks have entered it, and agree up to there.
[[nodiscard]] uint64_t last_common_call(const RankRecord& record);

// The first call on which this rank and any other differ, among those that both have entered. Of
// other hosts it knows only what they have been asked.
[[nodiscard]] std::optional<Error> find_mismatch(const Board& board);

}  // namespace rf::engine
