// One rank's buffers, scratch and scales, holding symbols. Each misuse throws a flaw.
//
// The buffers are kept apart. A schedule is right in place too if it reads no input byte after
// writing something else over it, so one run checks every in-place form, and every mix of them.
#pragma once

#include "schedule/schedule.hpp"
#include "schedule/symbols.hpp"

namespace rf::schedule {

// For each rank, how far it is certain to have come. A rank's own time is 1 at the start, and moves
// on with each step that receives.
using VectorClock = std::vector<uint32_t>;

// A part of the input that a peer may read where it lies.
struct Loan {
  size_t bytes;
  int peer;
  const uint32_t* read_at;  // By the peer's clock; 0 until then.
};

class SymbolicMemory {
 public:
  SymbolicMemory(const Specification& specification, const Schedule& schedule, int rank);

  // Chunks are not empty. Replaces runs.
  void read(Place place, Chunk chunk, Runs& runs) const;
  // Writes to the part's sink. is_copy tells that runs were only moved, so that a write at the
  // very place of the source does nothing.
  void write(const Part& part, Chunk chunk, const Runs& runs, bool is_copy,
             const VectorClock& clock);

  void lend(size_t input_offset, const Loan& loan);

  // For a fold of that many inputs.
  void expect_scales(size_t count) const;

  [[nodiscard]] const RunMap& output() const { return output_; }

 private:
  struct Cell {
    size_t slot;
    size_t chunk_offset;
    size_t stored_bytes;
    Runs runs;
  };

  void read_input(Range range, Runs& runs) const;
  void read_scratch(Place place, Chunk chunk, Runs& runs) const;
  void write_scratch(Place place, Chunk chunk, const Runs& runs);
  void check_write_in_place(const Part& part, Chunk chunk, bool is_copy,
                            const VectorClock& clock) const;
  void expect_returned(Range input, const VectorClock& clock) const;

  const Specification& specification_;
  const Schedule& schedule_;
  const Duty& duty_;
  int rank_;
  // In order, with neighbours joined.
  std::vector<Range> readable_;
  std::vector<Range> writable_;

  RunMap output_;
  RunMap scales_;
  std::map<size_t, Cell> scratch_;  // By address.
  std::multimap<size_t, Loan> loans_;
  size_t longest_loan_ = 0;
};

}  // namespace rf::schedule
