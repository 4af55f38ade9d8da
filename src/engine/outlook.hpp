// What one rank knows of the ranks on other hosts: a mirror of each one's record, which the
// network's thread keeps up to date as far as it is asked to, and the means of asking.
#pragma once

#include <mutex>

#include "engine/rank_record.hpp"
#include "os/event.hpp"

namespace rf::engine {

struct Mirror {
  RankRecord record;
  // The history is good from this call on.
  std::atomic<uint64_t> first_known;
  // For a rank that died without a word: it may have done its part of the calls up to this one.
  std::atomic<uint64_t> excused_through;
  // The record is from the latest roll call, or is final.
  std::atomic<bool> is_current;
  std::atomic<uint32_t> answers;  // To questions.
};

class Outlook {
 public:
  static constexpr int kRemote = -1;

  // neighbours are the ranks whose records this one can read itself.
  Outlook(int size, std::span<const int> neighbours);
  Outlook(const Outlook&) = delete;
  Outlook& operator=(const Outlook&) = delete;
  ~Outlook();

  [[nodiscard]] int size() const { return static_cast<int>(slots_.size()); }
  // Where a rank is among the neighbours, or kRemote.
  [[nodiscard]] int slot(int rank) const { return slots_[rank]; }
  [[nodiscard]] Mirror& mirror(int rank) const { return mirrors_[rank]; }
  // What has gone wrong on the network's thread.
  [[nodiscard]] FailureRecord& fault() { return fault_; }

  // This rank's record has changed in a way that all must know. Safe in a signal handler.
  void announce() const { wake_.raise(); }
  // Has the peer's mirror refreshed soon, unless that was done lately for a wait that is so long.
  void ask(int peer, Duration waited);
  // These two are for explaining a failure. They have one mirror refreshed, or all, and wait a
  // moment for that. The first says whether it happened.
  bool consult(int peer);
  void call_roll();

  // For the network's thread.
  [[nodiscard]] const os::WakeDescriptor& wake() const { return wake_; }
  [[nodiscard]] std::vector<int> take_questions();
  [[nodiscard]] uint64_t rolls_wanted() const { return rolls_wanted_.load(); }
  void end_rolls(uint64_t count);
  void note_change() { changed_.announce(); }

 private:
  void post_question(int peer);

  std::vector<int> slots_;
  os::WakeDescriptor wake_;
  Mirror* mirrors_;
  FailureRecord fault_{};

  std::vector<Duration> last_asked_;  // Of whichever thread runs the engine.
  std::mutex mutex_;
  std::vector<int> questions_;

  std::atomic<uint64_t> rolls_wanted_ = 0;
  std::atomic<uint64_t> rolls_ended_ = 0;
  os::Event changed_;
};

// How long a roll call waits for ranks that do not answer.
inline constexpr Duration kRollCallTime = std::chrono::milliseconds(500);

}  // namespace rf::engine
