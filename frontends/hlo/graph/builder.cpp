#include "graph/builder.hpp"

#include <utility>

#include "data/limits.hpp"
#include "graph/site.hpp"

namespace rf::hlo {

Block Builder::build(const Function& function) {
  // An op's name says more than the unsupported type that it may bring along.
  for (const Op* op : module.reachable_ops({&function})) {
    if (!op->is_return() && find_op(*op) == nullptr) op->refuse_as_unsupported();
  }
  Graph graph;
  graph_ = &graph;
  graph.arguments = make_values(module.types_of(function.body().arguments));
  for (const Value argument : graph.arguments) wholes[argument] = {};
  graph.results = inline_call(function.op, function, graph.arguments);
  graph_ = nullptr;
  return Block(std::move(graph));
}

Graph Builder::build_region(const Region& region) {
  Graph graph;
  Graph* const outer = std::exchange(graph_, &graph);
  graph.arguments = make_values(module.types_of(region.arguments));
  graph.results = inline_region(region, graph.arguments);
  graph_ = outer;
  graph.remove_unused_nodes();
  return graph;
}

Values Builder::inline_region(const Region& region, const Values& arguments) {
  if (++depth_ > kMostNesting) {
    region.ops[0].fail("lies in more calls and regions than the limit of {}", kMostNesting);
  }
  for (size_t at = 0; at < arguments.size(); ++at) values_[region.arguments[at]] = arguments[at];
  Values operands;
  for (const Op& op : region.ops) {
    op_count_ += 1 + op.operands.size() / 8;
    if (op_count_ > kMostOps) {
      op.fail("is beyond the limit of {} ops, once calls are inlined", kMostOps);
    }
    operands.clear();
    for (const Name name : op.operands) operands.push_back(values_.at(name));
    if (op.is_return()) break;
    Site site(*this, op, operands);
    const BuildOp build_op = find_op(op);
    if (build_op == nullptr) op.refuse_as_unsupported();
    build_op(site);
    for (size_t at = 0; at < op.results.size(); ++at) values_[op.results[at]] = site.results()[at];
  }
  --depth_;
  return operands;
}

Values Builder::inline_call(const Op& call, const Function& callee, const Values& arguments) {
  if (!open_functions_.insert(&callee).second) {
    call.fail_with(Status::kUnsupported,
                   fmt::format("of @{} is recursive, which is not supported", callee.name));
  }
  Values results = inline_region(callee.body(), arguments);
  open_functions_.erase(&callee);
  return results;
}

const Tensor& Builder::literal(const Attribute& attribute) {
  const size_t place = attribute.scanner().at();
  if (!literals_.contains(place)) literals_[place] = attribute.dense();
  return literals_[place];
}

Values Builder::make_values(const Types& types) {
  Values values;
  for (const Type& type : types) {
    values.push_back(static_cast<Value>(types_.size()));
    types_.push_back(type);
  }
  return values;
}

Values Builder::add(Node node, const Types& outputs) {
  node.outputs = make_values(outputs);
  return graph_->nodes.emplace_back(std::move(node)).outputs;
}

}  // namespace rf::hlo
