#include "graph/graph.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace rf::hlo {
namespace {

// Beyond this, a formula's intermediate values would leave the first cache.
constexpr size_t kMostFusedSteps = 40;

Values distinct(Values values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

void absorb(Node& user, const Node& maker) {
  Formula fused;
  Values inputs;
  std::unordered_map<Value, Formula::Term> terms;
  const auto splice = [&](const Node& node) {
    const std::vector<Element> elements = node.formula->input_elements();
    Formula::Terms operands;
    for (size_t at = 0; at < elements.size(); ++at) {
      if (!terms.contains(node.inputs[at])) {
        terms[inputs.emplace_back(node.inputs[at])] = fused.input(elements[at]);
      }
      operands.push_back(terms[node.inputs[at]]);
    }
    return fused.splice(*node.formula, operands);
  };
  terms[maker.outputs[0]] = splice(maker)[0];
  fused.outputs = splice(user);
  user.formula = std::move(fused);
  user.inputs = std::move(inputs);
}

}  // namespace

bool Graph::has_effect() const { return std::ranges::any_of(nodes, &Node::has_effect); }

void Graph::remove_unused_nodes() {
  std::unordered_set<Value> used(results.begin(), results.end());
  for (Node& node : std::views::reverse(nodes)) {
    if (node.has_effect ||
        std::ranges::any_of(node.outputs, [&](Value value) { return used.contains(value); })) {
      used.insert(node.inputs.begin(), node.inputs.end());
    } else {
      node.op = nullptr;
    }
  }
  std::erase_if(nodes, [](const Node& node) { return node.op == nullptr; });
}

void Graph::fuse_formulas() {
  std::unordered_map<Value, int> users;
  std::unordered_map<Value, Node*> makers;
  const auto count_users = [&](const Values& values, int change) {
    for (const Value value : distinct(values)) users[value] += change;
  };
  count_users(results, 1);
  std::vector<int> stretches;
  for (int stretch = 0; Node& node : nodes) {
    stretches.push_back(stretch += node.formula || node.is_light ? 0 : 1);
    count_users(node.inputs, 1);
    if (node.formula) makers[node.outputs[0]] = &node;
  }
  for (auto user = nodes.rbegin(); user != nodes.rend(); ++user) {
    while (user->formula) {
      const auto input = std::ranges::find_if(user->inputs, [&](Value value) {
        return users[value] == 1 && makers.contains(value) &&
               stretches[makers[value] - nodes.data()] == stretches[&*user - nodes.data()] &&
               makers[value]->formula->size() + user->formula->size() <= kMostFusedSteps;
      });
      if (input == user->inputs.end()) break;
      Node& maker = *makers[*input];
      count_users(user->inputs, -1);
      count_users(maker.inputs, -1);
      absorb(*user, maker);
      count_users(user->inputs, 1);
      maker.formula.reset();
    }
  }
  remove_unused_nodes();
}

}  // namespace rf::hlo
