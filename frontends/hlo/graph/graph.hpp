// A region as checked steps, with all calls inlined.
#pragma once

#include "graph/rank.hpp"
#include "lanes/formula.hpp"

namespace rf::hlo {

// Numbered across the whole program.
using Value = int;
using Values = std::vector<Value>;

// It may take over its inputs. One that is writable has had its last use.
using Action = std::function<Tensors(Rank& rank, Tensors& inputs)>;

struct Node {
  const Op* op;
  Values inputs;
  Values outputs;
  // It has one or the other.
  Action action{};
  std::optional<Formula> formula{};
  // It runs even if nothing uses its outputs.
  bool has_effect = false;
  // Its outputs take next to no memory.
  bool is_light = false;
};

struct Graph {
  Values arguments;
  std::vector<Node> nodes;
  Values results;

  [[nodiscard]] bool has_effect() const;
  void remove_unused_nodes();
  // Moves each formula into the one formula that uses it, which spares a pass over memory. None
  // moves past a node that may allocate, since its inputs would then live longer.
  void fuse_formulas();
};

}  // namespace rf::hlo
