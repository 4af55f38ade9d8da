#include "graph/block.hpp"

#include "lanes/sweep.hpp"

namespace rf::hlo {

Block::Block(Graph graph) {
  graph.remove_unused_nodes();
  graph.fuse_formulas();

  // Going backwards, the first use that is met is the last, and a definition ends a value's life.
  std::map<Value, size_t> live;
  const auto use = [&](const Values& values) {
    std::vector<Use> uses(values.size());
    for (size_t at = values.size(); at-- > 0;) {
      const auto [found, is_new] = live.emplace(values[at], slot_count_);
      uses[at] = {found->second, is_new};
      if (is_new) ++slot_count_;
    }
    return uses;
  };
  const auto define = [&](const Values& values) {
    std::vector<size_t> slots;
    for (const Value value : values) {
      const auto found = live.extract(value);
      slots.push_back(found ? found.mapped() : 0);
    }
    return slots;
  };
  results_ = use(graph.results);
  steps_.resize(graph.nodes.size());
  for (size_t at = steps_.size(); at-- > 0;) {
    Node& node = graph.nodes[at];
    if (node.formula) {
      node.action = [formula = std::move(*node.formula)](Rank&, Tensors& inputs) {
        Tensors results;
        results.push_back(evaluate(formula, inputs));
        return results;
      };
    }
    steps_[at] = {node.op, std::move(node.action)};
    steps_[at].outputs = define(node.outputs);
    steps_[at].inputs = use(node.inputs);
  }
  input_slots_ = define(graph.arguments);
  for (const auto& [value, slot] : live) {
    captures_.push_back(value);
    input_slots_.push_back(slot);
  }
}

Tensors Block::run(Rank& rank, Tensors inputs) const {
  Tensors slots(slot_count_);
  const auto store = [&](const std::vector<size_t>& places, Tensors values) {
    for (size_t at = 0; at < places.size(); ++at) {
      if (places[at] != 0) slots[places[at]] = std::move(values[at]);
    }
  };
  const auto load = [&](const std::vector<Use>& uses) {
    Tensors values;
    values.reserve(uses.size());
    for (const auto& [slot, is_last] : uses) {
      is_last ? values.push_back(std::move(slots[slot])) : values.push_back(slots[slot]);
    }
    return values;
  };
  store(input_slots_, std::move(inputs));
  for (const Step& step : steps_) {
    try {
      rank.poll();
      Tensors operands = load(step.inputs);
      store(step.outputs, step.action(rank, operands));
    } catch (const LocatedFailure&) {
      throw;
    } catch (const Failure& failure) {
      step.op->section->source->fail(step.op->at, failure);
    }
  }
  return load(results_);
}

}  // namespace rf::hlo
