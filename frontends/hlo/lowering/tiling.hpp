// How a whole tensor is cut into the shards of a manual computation.
#pragma once

#include "syntax/module.hpp"

namespace rf::hlo {

struct Tiling {
  Type whole;
  Dims parts;  // For each dimension.
  // Each group of partitions holds all shards once, in row-major order. None if nothing is cut.
  std::vector<Dims> groups{};
  // The groups whose shards must still be summed. None if that is not so.
  std::vector<Dims> unreduced{};
  // What the sharding needs, or 0 if any number will do.
  int64_t partitions = 0;
  // Some partitions are left to the compiler.
  bool is_partial = false;

  // Set once the grid is known, for a tiling that is put together again.
  int channel = -1;
  int unreduced_channel = -1;

  [[nodiscard]] Type shard() const;
};

// Where a program goes from whole tensors to shards, or back.
struct Boundary {
  const Op* op;
  std::vector<Tiling> inputs;
  std::vector<Tiling> outputs;
};

[[nodiscard]] Boundary read_manual_computation(const Module& module, const Op& op);
// annotation is the @Sharding call that gives the operand, if there is one.
[[nodiscard]] Boundary read_full_to_shard(const Module& module, const Op& op, const Op* annotation);
[[nodiscard]] Boundary read_shard_to_full(const Module& module, const Op& op);

}  // namespace rf::hlo
