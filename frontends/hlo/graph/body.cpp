#include "graph/body.hpp"

#include <algorithm>
#include <cstring>

#include "lanes/sweep.hpp"

namespace rf::hlo {
namespace {

// In the order of Reducer::Known, from kAdd on.
constexpr auto kKnownOps = std::to_array<std::string_view>(
    {"stablehlo.add", "stablehlo.multiply", "stablehlo.minimum", "stablehlo.maximum",
     "stablehlo.and", "stablehlo.or", "stablehlo.xor"});

std::optional<Formula> to_formula(const Builder& builder, const Graph& region) {
  Formula formula;
  std::unordered_map<Value, Formula::Term> terms;
  for (const Value argument : region.arguments) {
    terms[argument] = formula.input(builder.type_of(argument).element);
  }
  const auto find_terms = [&](const Values& values, Formula::Terms& found) {
    for (const Value value : values) {
      if (!terms.contains(value)) {
        const auto constant = builder.constants.find(value);
        if (constant == builder.constants.end() || constant->second.type.rank() != 0) return false;
        terms[value] = formula.constant(constant->second);
      }
      found.push_back(terms[value]);
    }
    return true;
  };
  for (const Node& node : region.nodes) {
    if (node.outputs.size() == 1 && builder.constants.contains(node.outputs[0])) continue;
    Formula::Terms operands;
    if (!node.formula || !find_terms(node.inputs, operands)) return std::nullopt;
    terms[node.outputs[0]] = formula.splice(*node.formula, operands)[0];
  }
  if (!find_terms(region.results, formula.outputs)) return std::nullopt;
  return formula;
}

}  // namespace

Reducer::Known recognise(const Graph& region) {
  if (region.results.size() != 1) return Reducer::kOther;
  if (region.results[0] == region.arguments[1]) return Reducer::kReplace;
  if (region.nodes.size() != 1 || region.nodes[0].outputs != region.results ||
      !std::ranges::is_permutation(region.nodes[0].inputs, region.arguments)) {
    return Reducer::kOther;
  }
  const auto* found = std::ranges::find(kKnownOps, region.nodes[0].op->name);
  if (found == kKnownOps.end()) return Reducer::kOther;
  return static_cast<Reducer::Known>(Reducer::kAdd + (found - kKnownOps.begin()));
}

bool is_promotable(Element from, Element to) {
  const bool is_same_kind = kind_of(from) == kind_of(to) || (is_integer(from) && is_integer(to));
  return is_same_kind && info(from).bits <= info(to).bits;
}

Body::Body(Site& site, const Graph& region) : formula_(to_formula(site.builder, region)) {
  site.require(!region.has_effect(), "cannot have a collective or a check in its body");
  if (formula_) return;
  for (const Value argument : region.arguments)
    arguments_.push_back(site.builder.type_of(argument));
  nested_ = site.nest(region);
}

LaneFunction Body::instantiate(Rank& rank, const Tensors& inputs) const {
  if (formula_) return formula_->instantiate(kLanes);
  return [this, &rank, &inputs](const void* const* from, void* const* to, int64_t count) {
    for (int64_t lane = 0; lane < count; ++lane) {
      Tensors arguments;
      for (size_t at = 0; at < arguments_.size(); ++at) {
        const Tensor& scalar = arguments.emplace_back(Tensor::allocate(arguments_[at]));
        const int64_t width = scalar.width();
        std::memcpy(scalar.data, static_cast<const std::byte*>(from[at]) + lane * width, width);
      }
      const Tensors results = nested_.run(rank, std::move(arguments), inputs);
      for (size_t at = 0; at < results.size(); ++at) {
        const int64_t width = results[at].width();
        std::memcpy(static_cast<std::byte*>(to[at]) + lane * width, results[at].data, width);
      }
    }
  };
}

Reducer::Reducer(Site& site, size_t region, const std::vector<Element>& given) {
  const Types stated = site.builder.module.types_of(site.op.regions[region].arguments);
  for (size_t at = 0; at < given.size(); ++at) {
    const bool is_promoted = at < stated.size() && is_promotable(given[at], stated[at].element);
    results.push_back(is_promoted ? stated[at].element : given[at]);
  }
  const Types scalars = result_types({});
  Types arguments = scalars;
  arguments.insert(arguments.end(), scalars.begin(), scalars.end());
  site.expect_region(region, arguments, scalars);

  const Graph graph = site.builder.build_region(site.op.regions[region]);
  Body::operator=(Body(site, graph));
  known = recognise(graph);
  working = results;
  if (!commutes() || !is_narrow(results[0]) || kind_of(results[0]) != Kind::kFloat) return;
  working = {Element::kF32};
  Formula& wide = formula_.emplace();
  const Formula::Terms operands = {wide.input(Element::kF32), wide.input(Element::kF32)};
  wide.outputs = {*wide.apply(*find_operation(kKnownOps[known - kAdd]), operands)};
}

Tensors Reducer::to_working(Tensors& tensors, size_t first) const {
  Tensors taken;
  for (size_t at = 0; at < arity(); ++at) {
    taken.push_back(converted(std::exchange(tensors[first + at], {}), working[at]));
  }
  return taken;
}

Tensors Reducer::to_results(Tensors tensors) const {
  for (size_t at = 0; at < arity(); ++at) tensors[at] = converted(tensors[at], results[at]);
  return tensors;
}

Types Reducer::result_types(const Dims& shape) const {
  Types types;
  for (const Element element : results) types.push_back({element, shape});
  return types;
}

std::vector<Element> elements_of_inputs(const Site& site, size_t count) {
  site.require(count > 0, "needs at least one input");
  std::vector<Element> elements;
  for (size_t at = 0; at < count; ++at) {
    const Type& type = site.operands[at];
    site.expect_type(fmt::format("input {}", at), type, {type.element, site.operands[0].shape});
    elements.push_back(type.element);
  }
  return elements;
}

}  // namespace rf::hlo
