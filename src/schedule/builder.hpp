// What an algorithm uses to write one rank's schedule.
#pragma once

#include "schedule/schedule.hpp"

namespace rf::schedule {

[[nodiscard]] constexpr Place input(size_t offset = 0) { return {Region::kInput, offset}; }
[[nodiscard]] constexpr Place output(size_t offset = 0) { return {Region::kOutput, offset}; }

class Builder {
 public:
  Builder(int rank, int size);

  [[nodiscard]] int rank() const { return rank_; }

  // The other ranks, starting after this one or going back from it. When all ranks send in the
  // first order and receive in the second, no rank is everybody's first, and the first message
  // awaited is the first one sent.
  [[nodiscard]] std::vector<int> others_forward() const;
  [[nodiscard]] std::vector<int> others_backward() const;

  [[nodiscard]] Peers everyone_else() const { return {0, static_cast<uint32_t>(size_ - 1)}; }
  // Nobody, if that is this rank.
  [[nodiscard]] Peers only(int rank) const;

  // Steps that are added from now on run one round behind those before, so that their messages
  // have had time to arrive.
  void next_stage() { ++lag_; }

  void send(Place source, Peers to, size_t bytes);
  void receive(int peer, Place sink, size_t bytes);
  void copy(Place source, Place sink, size_t bytes);
  // Folds source with a message from every other rank. sink may be empty, and so may to.
  void fold(Place source, Place sink, Peers to, size_t bytes);

  // chunk_bytes is a multiple of the element size, and the same on every rank.
  [[nodiscard]] Schedule finish(size_t chunk_bytes) &&;

 private:
  int rank_;
  int size_;
  uint32_t lag_ = 0;
  Schedule schedule_;
};

}  // namespace rf::schedule
