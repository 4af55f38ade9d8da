#include "graph/site.hpp"

#include <algorithm>

namespace rf::hlo {

Tensors Nested::run(Rank& rank, Tensors arguments, const Tensors& inputs) const {
  const auto first = inputs.begin() + first_capture;
  arguments.insert(arguments.end(), first, first + block->captures().size());
  return block->run(rank, std::move(arguments));
}

Action single(std::function<Tensor(Rank&, Tensors&)> action) {
  return [action = std::move(action)](Rank& rank, Tensors& inputs) {
    Tensors results;
    results.push_back(action(rank, inputs));
    return results;
  };
}

Site::Site(Builder& its_builder, const Op& its_op, const Values& its_operands)
    : builder(its_builder),
      op(its_op),
      operand_values(its_operands),
      operands(builder.module.types_of(op.operands)),
      declared(builder.module.types_of(op.results)),
      inputs_(its_operands) {}

void Site::expect_counts(size_t operand_count, size_t result_count, size_t region_count) const {
  const auto expect = [&](const char* what, size_t given, size_t wanted) {
    require(given == wanted, "needs {} {}{}, but has {}", wanted, what, wanted == 1 ? "" : "s",
            given);
  };
  expect("operand", operands.size(), operand_count);
  expect("result", declared.size(), result_count);
  expect("region", op.regions.size(), region_count);
}

void Site::expect_type(std::string_view what, const Type& given, const Type& wanted) const {
  if (given != wanted)
    op.fail("needs {} as {}, but has {}", describe(wanted), what, describe(given));
}

void Site::expect_region(size_t index, const Types& arguments, const Types& results) const {
  const Region& region = op.regions[index];
  const Types taken = builder.module.types_of(region.arguments);
  const Types given = builder.module.types_of(region.ops.back().operands);
  if (taken == arguments && given == results) return;
  op.fail("needs {} -> {} as region {}, but has {} -> {}", describe(arguments), describe(results),
          index, describe(taken), describe(given));
}

Dims Site::integers(std::string_view key, int64_t count, std::optional<int64_t> fallback) const {
  if (fallback && !op.find(key)) return Dims(count, *fallback);  // NOLINT(*-braced-init-list)
  Dims values = op.attribute(key).integers();
  if (std::ssize(values) != count) {
    op.attribute(key).fail("{} needs {} values, but has {}", key, count, values.size());
  }
  return values;
}

int64_t Site::dim(std::string_view key, int64_t rank) const {
  const int64_t value = op.attribute(key).integer();
  check_dims(key, {value}, rank);
  return value;
}

void Site::check_dims(std::string_view what, const Dims& dims, int64_t rank) const {
  for (auto each = dims.begin(); each != dims.end(); ++each) {
    require(*each >= 0 && *each < rank, "has {} in {}, but there are {} dimensions", *each, what,
            rank);
    require(std::find(dims.begin(), each, *each) == each, "has {} twice in {}", *each, what);
  }
}

Nested Site::nest(Graph region) {
  has_effect_ |= region.has_effect();
  Nested nested = {std::make_shared<Block>(std::move(region)), inputs_.size()};
  inputs_.insert(inputs_.end(), nested.block->captures().begin(), nested.block->captures().end());
  return nested;
}

void Site::add(Node node, const Types& results) {
  for (const Value input : inputs_) builder.computes_on_wholes |= builder.wholes.contains(input);
  node.inputs = inputs_;
  node.has_effect = has_effect_;
  node.is_light = is_light_;
  forward(builder.add(std::move(node), results));
}

void Site::emit(const Types& results, Action action) {
  add({&op, {}, {}, std::move(action)}, results);
}

void Site::emit(const Type& result, std::function<Tensor(Rank&, Tensors&)> action) {
  emit(Types{result}, single(std::move(action)));
}

void Site::emit(const Dims& shape, Formula formula) {
  for (Value& input : inputs_) {
    const Type& type = builder.type_of(input);
    if (type.shape == shape) continue;
    Action repeat = single([shape](Rank&, Tensors& in) { return in[0].repeated(shape); });
    input = builder.add({.op = &op,
                         .inputs = {input},
                         .outputs = {},
                         .action = std::move(repeat),
                         .is_light = true},
                        {{type.element, shape}})[0];
  }
  const Type result = {formula.element(formula.outputs[0]), shape};
  add({&op, {}, {}, nullptr, std::move(formula)}, {result});
}

void Site::emit_constant(const Tensor& value) {
  inputs_.clear();
  mark_light();
  emit(value.type, [value](Rank&, Tensors&) { return value; });
  builder.constants.emplace(results_[0], value);
}

void Site::forward(Values values) {
  Types types;
  for (const Value value : values) types.push_back(builder.type_of(value));
  if (types != declared) op.fail("gives {}, and not {}", describe(types), describe(declared));
  results_ = std::move(values);
}

}  // namespace rf::hlo
