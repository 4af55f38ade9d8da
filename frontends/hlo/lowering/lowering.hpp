// All communication of a program, as calls on the world and on its splits.
#pragma once

#include "lowering/collective.hpp"
#include "lowering/tiling.hpp"

namespace rf::hlo {

// What is left empty is inferred.
struct GridChoice {
  std::optional<int> replicas;
  std::optional<int> partitions;
};

class Lowering {
 public:
  // Of those functions and all that they call. given overrides what the module declares.
  Lowering(const Module& module, const Functions& roots, GridChoice given);

  [[nodiscard]] const Collective& collective(const Op& op) const;
  [[nodiscard]] const Boundary& boundary(const Op& op) const;
  // No op depends on the partition, so a single one gives the same results.
  [[nodiscard]] bool leaves_partitions_to_compiler() const;
  // What a user should know of how it runs.
  [[nodiscard]] std::vector<std::string> notes(bool computes_on_wholes) const;

  Grid grid;
  bool is_inferred = false;
  // Whether ranks run on values of their own, outside any manual computation.
  bool is_per_rank = false;
  std::vector<Split> splits;
  // Both are in the order of the text.
  std::vector<Collective> collectives;
  std::vector<Boundary> boundaries;

 private:
  void choose_grid(const GridChoice& known, bool prefers_partitions);
  [[nodiscard]] std::pair<const Op*, std::string> find_fault(const Grid& candidate) const;
  void assign_channels();
  [[nodiscard]] int channel_of(std::vector<Dims> rank_groups);

  bool reads_replica_id_ = false;
  std::map<std::vector<Dims>, int> channels_;
};

// What "interpreter.run_parallel" runs: a function for each rank.
struct ParallelRun {
  ParallelRun(const Module& module, const Op& op);

  GridChoice grid;
  Functions functions;
};

}  // namespace rf::hlo
