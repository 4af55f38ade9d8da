// Ops in which each element of the result depends on one of each operand.
#include "graph/body.hpp"
#include "lanes/sweep.hpp"
#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

Formula::Terms take_operands(const Site& site, Formula& formula) {
  Formula::Terms terms;
  for (const Type& type : site.operands) terms.push_back(formula.input(type.element));
  return terms;
}

Formula::Term apply_or_fail(const Site& site, Formula& formula, const Operation& operation,
                            const Formula::Terms& operands) {
  const std::optional<Formula::Term> result = formula.apply(operation, operands);
  site.require(result.has_value(), "does not take {}", info(formula.element(operands[0])).name);
  return *result;
}

// An operand that may also be a scalar.
void expect_spread(const Site& site, size_t index, const Type& wanted) {
  if (site.operands[index] == Type{wanted.element, {}}) return;
  site.expect_type(fmt::format("operand {}", index), site.operands[index], wanted);
}

void build_square(Site& site) {
  site.expect_counts(1, 1);
  Formula formula;
  const Formula::Term x = take_operands(site, formula)[0];
  formula.outputs = {apply_or_fail(site, formula, *find_operation("stablehlo.multiply"), {x, x})};
  site.emit(site.operands[0].shape, std::move(formula));
}

Formula::Term to_order(Formula& formula, Formula::Term value, const Attribute& order) {
  const std::string_view name = order.choice();
  if (name == "FLOAT" || name == "SIGNED" || name == "UNSIGNED" || name == "NOTYPE") return value;
  if (name != "TOTALORDER" && name != "WEAKORDER") {
    order.fail("expected FLOAT, TOTALORDER, WEAKORDER, SIGNED or UNSIGNED");
  }
  if (kind_of(formula.element(value)) != Kind::kFloat) return value;
  if (name == "TOTALORDER") return formula.total_order(value);
  // Both zeros are equal, and so are all NaNs, which come last. Adding 0 makes -0 positive.
  value = formula.convert(value, Element::kF64);
  const Formula::Term zero = formula.constant(Tensor::zeros({Element::kF64, {}}));
  const Formula::Term key =
      formula.total_order(*formula.apply(*find_operation("stablehlo.add"), {value, zero}));
  const Formula::Term last = formula.constant(Tensor::scalar(Element::kI64, INT64_MAX));
  return formula.select(*formula.apply(*find_comparison("NE"), {value, value}), last, key);
}

void build_compare(Site& site) {
  site.expect_counts(2, 1);
  site.expect_type("operand 1", site.operands[1], site.operands[0]);
  Formula formula;
  Formula::Terms terms = take_operands(site, formula);
  if (const std::optional<Attribute> order = site.op.find("compare_type")) {
    for (Formula::Term& term : terms) term = to_order(formula, term, *order);
  }
  const Attribute given = site.op.attribute("comparison_direction");
  std::string_view direction = given.choice();
  if (direction == "GT" || direction == "GE") {
    direction = direction == "GT" ? "LT" : "LE";
    std::swap(terms[0], terms[1]);
  }
  const Operation* comparison = find_comparison(direction);
  if (comparison == nullptr) given.fail("expected EQ, NE, LT, LE, GT or GE");
  formula.outputs = {apply_or_fail(site, formula, *comparison, terms)};
  site.emit(site.operands[0].shape, std::move(formula));
}

void build_select(Site& site) {
  site.expect_counts(3, 1);
  const Type& type = site.operands[1];
  expect_spread(site, 0, {Element::kBool, type.shape});
  site.expect_type("operand 2", site.operands[2], type);
  Formula formula;
  const Formula::Terms terms = take_operands(site, formula);
  formula.outputs = {formula.select(terms[0], terms[1], terms[2])};
  site.emit(type.shape, std::move(formula));
}

void build_clamp(Site& site) {
  site.expect_counts(3, 1);
  for (const size_t bound : {0, 2}) expect_spread(site, bound, site.operands[1]);
  Formula formula;
  const Formula::Terms terms = take_operands(site, formula);
  const Formula::Term raised =
      apply_or_fail(site, formula, *find_operation("stablehlo.maximum"), {terms[1], terms[0]});
  formula.outputs = {
      apply_or_fail(site, formula, *find_operation("stablehlo.minimum"), {raised, terms[2]})};
  site.emit(site.operands[1].shape, std::move(formula));
}

void build_convert(Site& site) {
  site.expect_counts(1, 1);
  if (site.declared == site.operands) return site.forward(site.operand_values);
  Formula formula;
  formula.outputs = {formula.convert(take_operands(site, formula)[0], site.declared[0].element)};
  site.emit(site.operands[0].shape, std::move(formula));
}

void build_reduce_precision(Site& site) {
  site.expect_counts(1, 1);
  site.require(kind_of(site.operands[0].element) == Kind::kFloat, "takes only floats");
  int64_t exponent = 0;
  int64_t mantissa = 0;
  if (const std::optional<Attribute> format = site.op.find("format")) {
    Scanner in = format->scanner();
    in.expect('e');
    exponent = in.integer();
    in.expect('m');
    mantissa = in.integer();
  } else {
    exponent = site.op.attribute("exponent_bits").integer();
    mantissa = site.op.attribute("mantissa_bits").integer();
  }
  site.require(exponent >= 1 && mantissa >= 0, "has the format e{}m{}", exponent, mantissa);
  Formula formula;
  formula.outputs = {formula.reduce_precision(take_operands(site, formula)[0], exponent, mantissa)};
  site.emit(site.operands[0].shape, std::move(formula));
}

void build_map(Site& site) {
  const size_t count = site.operands.size();
  site.expect_counts(count, 1, 1);
  Types scalars;
  for (const Element element : elements_of_inputs(site, count)) scalars.push_back({element, {}});
  const Type result = {site.declared[0].element, site.operands[0].shape};
  site.expect_region(0, scalars, {{result.element, {}}});
  const Body body(site, site.builder.build_region(site.op.regions[0]));
  site.emit(Types{result}, [=](Rank& rank, Tensors& in) {
    Tensors out = {Tensor::allocate(result)};
    sweep(body.instantiate(rank, in), {in.begin(), in.begin() + count}, out);
    return out;
  });
}

}  // namespace

void build_operation(Site& site) {
  const Operation& operation = *find_operation(site.op.name);
  site.expect_counts(operation.arity, 1);
  site.expect_type("operand 1", site.operands.back(), site.operands[0]);
  Formula formula;
  formula.outputs = {apply_or_fail(site, formula, operation, take_operands(site, formula))};
  site.emit(site.operands[0].shape, std::move(formula));
}

OpList elementwise_ops() {
  static constexpr auto kOps = std::to_array<NamedOp>({
      {"chlo.square", build_square},
      {"stablehlo.clamp", build_clamp},
      {"stablehlo.compare", build_compare},
      {"stablehlo.convert", build_convert},
      {"stablehlo.map", build_map},
      {"stablehlo.reduce_precision", build_reduce_precision},
      {"stablehlo.select", build_select},
  });
  return kOps;
}

}  // namespace rf::hlo
