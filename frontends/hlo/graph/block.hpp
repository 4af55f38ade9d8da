// Runs a graph, and lets go of each value at its last use.
#pragma once

#include "graph/graph.hpp"

namespace rf::hlo {

class Block {
 public:
  explicit Block(Graph graph);

  // What it uses of the regions around it.
  [[nodiscard]] const Values& captures() const { return captures_; }
  // Takes the arguments, and then the captures. Several threads may run it at once.
  [[nodiscard]] Tensors run(Rank& rank, Tensors inputs) const;

 private:
  struct Use {
    size_t slot;
    bool is_last = false;
  };
  struct Step {
    const Op* op;
    Action action;
    std::vector<Use> inputs{};
    std::vector<size_t> outputs{};
  };

  // Slot 0 stands for what nothing uses.
  std::vector<size_t> input_slots_;
  std::vector<Step> steps_;
  std::vector<Use> results_;
  size_t slot_count_ = 1;
  Values captures_;
};

}  // namespace rf::hlo
