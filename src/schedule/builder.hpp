// What an algorithm uses to write one rank's schedule.
#pragma once

#include <ranges>

#include "schedule/schedule.hpp"

namespace rf::schedule {

[[nodiscard]] constexpr Place input(size_t offset = 0) { return {Region::kInput, offset}; }
[[nodiscard]] constexpr Place output(size_t offset = 0) { return {Region::kOutput, offset}; }

// Allocates only while the schedule grows beyond what it has held before.
class Builder {
 public:
  // Empties schedule, and writes into it.
  Builder(int rank, int size, Schedule& schedule);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  // The rank that is so far ahead round the ring, or behind if distance is negative.
  [[nodiscard]] int ahead(int distance) const { return (rank_ + size_ + distance) % size_; }

  // The other ranks, starting after this one or going back from it. When all ranks send in the
  // first order and receive in the second, no rank is everybody's first, and the first message
  // awaited is the first one sent.
  [[nodiscard]] auto others_forward() const {
    return std::views::iota(rank_ + 1, rank_ + size_) |
           std::views::transform([size = size_](int rank) { return rank % size; });
  }
  [[nodiscard]] auto others_backward() const { return others_forward() | std::views::reverse; }

  // Each leaves this rank out.
  [[nodiscard]] Peers between(int first, int end) const;
  [[nodiscard]] Peers everyone_else() const { return between(0, size_); }
  [[nodiscard]] Peers only(int rank) const { return between(rank, rank + 1); }
  // Other ranks, in the order given.
  [[nodiscard]] Peers list(std::span<const int> ranks);

  // A new place for one value.
  [[nodiscard]] Place scratch();
  // For the value that replaces the one in `old`, in the same stage: that place if it is in
  // scratch.
  [[nodiscard]] Place scratch_for(Place old) {
    return old.region == Region::kScratch ? old : scratch();
  }
  // If place is in scratch, scratch() may give it out again in the same stage.
  void recycle(Place place) {
    if (place.region == Region::kScratch) recycled_.push_back(place);
  }

  // Steps that are added from now on run one round behind those before, so that their messages
  // have had time to arrive.
  void next_stage() { ++lag_; }

  // See Schedule::overwrites_after_reads.
  void promise_to_overwrite_after_reads() { schedule_.overwrites_after_reads = true; }

  void add(Step step, std::span<const Part> parts);
  void add(const Step& step, const Part& part) { add(step, {&part, 1}); }

  void send(Place source, Peers to, size_t bytes, uint64_t label = 0);
  void receive(int peer, Place sink, size_t bytes, uint64_t label = 0);
  void copy(Place source, Place sink, size_t bytes);
  // Folds source with a message from every other rank. sink may be empty, and so may to.
  void fold(Place source, Place sink, Peers to, size_t bytes);

  // chunk_bytes is a multiple of the element size, and the same on every rank.
  void finish(size_t chunk_bytes, size_t growth);

 private:
  void lay_out_scratch();

  int rank_;
  int size_;
  uint32_t lag_ = 0;
  Schedule& schedule_;
  std::vector<Place> recycled_;
};

}  // namespace rf::schedule
