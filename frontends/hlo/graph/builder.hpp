// Turns functions into graphs. Each op's own part is in ops/.
#pragma once

#include <unordered_set>

#include "graph/block.hpp"

namespace rf::hlo {

class Site;
using BuildOp = void (*)(Site& site);
// Null if the op is not supported.
using FindOp = BuildOp (*)(const Op& op);

class Builder {
 public:
  Builder(const Module& its_module, const Lowering& its_lowering, FindOp its_finder)
      : module(its_module), lowering(its_lowering), find_op(its_finder) {}

  [[nodiscard]] Block build(const Function& function);

  // As a graph of its own, which may use the values around it.
  [[nodiscard]] Graph build_region(const Region& region);
  // Into the graph that is being built.
  [[nodiscard]] Values inline_region(const Region& region, const Values& arguments);
  [[nodiscard]] Values inline_call(const Op& call, const Function& callee, const Values& arguments);

  // It is read once, however often it is named or its function is inlined.
  [[nodiscard]] const Tensor& literal(const Attribute& attribute);

  // Sets the node's outputs, and gives them.
  Values add(Node node, const Types& outputs);
  [[nodiscard]] const Type& type_of(Value value) const { return types_[value]; }

  const Module& module;
  const Lowering& lowering;
  const FindOp find_op;
  std::unordered_map<Value, Tensor> constants;

  // Values that the compiler would partition. Some were put together from shards.
  struct Whole {
    Value shard = -1;
    const Tiling* tiling = nullptr;
  };
  std::unordered_map<Value, Whole> wholes;
  bool computes_on_wholes = false;

 private:
  [[nodiscard]] Values make_values(const Types& types);

  std::deque<Type> types_;
  std::unordered_map<Name, Value> values_;
  std::unordered_map<size_t, Tensor> literals_;
  Graph* graph_ = nullptr;
  std::unordered_set<const Function*> open_functions_;
  int depth_ = 0;
  size_t op_count_ = 0;
};

}  // namespace rf::hlo
