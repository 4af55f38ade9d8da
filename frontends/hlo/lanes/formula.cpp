#include "lanes/formula.hpp"

#include <algorithm>
#include <cstring>

namespace rf::hlo {
namespace {

// What an operation means on booleans, which are bytes of 0 or 1.
const Operation* on_booleans(const Operation& operation) {
  const std::string_view name = operation.name;
  if (name == "stablehlo.add") return find_arithmetic("stablehlo.or");
  const bool is_same = find_comparison(name) != nullptr || name.ends_with("imum") ||
                       name.ends_with(".multiply") || name.ends_with(".and") ||
                       name.ends_with(".or") || name.ends_with(".xor") || name.ends_with(".not");
  return is_same ? &operation : nullptr;
}

}  // namespace

const Operation* find_operation(std::string_view name) {
  const Operation* found = find_arithmetic(name);
  return found != nullptr ? found : find_function(name);
}

Formula::Term Formula::add(Step step) {
  steps_.push_back(std::move(step));
  return static_cast<Term>(steps_.size()) - 1;
}

std::vector<Element> Formula::input_elements() const {
  std::vector<Element> elements;
  for (const Step& step : steps_) {
    if (step.kernel == nullptr) elements.push_back(step.element);
  }
  return elements;
}

Formula::Term Formula::input(Element element) { return add({nullptr, element}); }

Formula::Term Formula::constant(const Tensor& scalar) {
  Parameter bits{};
  std::memcpy(bits.data(), scalar.data, scalar.width());
  return add({fill_kernel(scalar.width()), scalar.element(), {}, bits});
}

Formula::Term Formula::convert(Term value, Element to) {
  const Element from = element(value);
  if (from == to) return value;
  if (is_narrow(from)) {
    const Parameter type = {static_cast<int64_t>(from)};
    return convert(add({widening_kernel(from), widened(from), {value}, type}), to);
  }
  const bool is_complex = kind_of(from) == Kind::kComplex;
  if (is_complex && kind_of(to) != Kind::kComplex) {
    return convert(*apply(*find_arithmetic("stablehlo.real"), {value}), to);
  }
  if (!is_complex && kind_of(to) == Kind::kComplex) {
    const Terms parts = {convert(value, part_of(to)), constant(Tensor::zeros({part_of(to), {}}))};
    return *apply(*find_arithmetic("stablehlo.complex"), parts);
  }
  if (!is_narrow(to)) return add({conversion_kernel(from, to), to, {value}});

  const Parameter type = {static_cast<int64_t>(to)};
  if (kind_of(to) == Kind::kFloat && from != Element::kF32 && bytes_of(from) >= 4) {
    return add({rounding_kernel(), to, {convert(value, Element::kF64)}, type});
  }
  value = convert(value, widened(to));
  if (kind_of(from) == Kind::kFloat && is_integer(to)) {
    const int low = kind_of(to) == Kind::kSigned ? -(1 << (info(to).bits - 1)) : 0;
    for (const auto& [name, bound] : {std::pair("stablehlo.maximum", low),
                                      {"stablehlo.minimum", low + (1 << info(to).bits) - 1}}) {
      value = *apply(*find_arithmetic(name),
                     {value, constant(Tensor::scalar<int8_t>(widened(to), bound))});
    }
  }
  return add({narrowing_kernel(to), to, {value}, type});
}

std::optional<Formula::Term> Formula::apply(const Operation& operation, Terms operands) {
  const Element given = element(operands[0]);
  const Operation* meant = given == Element::kBool ? on_booleans(operation) : &operation;
  const TypedKernel kernel = meant != nullptr ? meant->find(widened(given)) : TypedKernel();
  if (kernel.run == nullptr) return std::nullopt;
  for (Term& operand : operands) operand = convert(operand, widened(given));
  const Term result = add({kernel.run, kernel.result, std::move(operands), {info(given).bits}});
  return kernel.result == widened(given) ? convert(result, given) : result;
}

Formula::Term Formula::select(Term is_first, Term first, Term second) {
  return add({select_kernel(bytes_of(element(first))), element(first), {is_first, first, second}});
}

Formula::Term Formula::total_order(Term value) {
  const Element wide = widened(element(value));
  const Element result = wide == Element::kF32 ? Element::kI32 : Element::kI64;
  return add({total_order_kernel(wide), result, {convert(value, wide)}});
}

Formula::Term Formula::reduce_precision(Term value, int64_t exponent_bits, int64_t mantissa_bits) {
  const Element given = element(value);
  const Element wide = widened(given);
  // Subnormals of the type itself stay, if it keeps all of its exponent.
  const int own_bits = info(given).bits - 1 - info(given).fraction_bits;
  const Parameter kept = {exponent_bits >= own_bits ? 64 : exponent_bits, mantissa_bits};
  return convert(add({precision_kernel(wide), wide, {convert(value, wide)}, kept}), given);
}

Formula::Terms Formula::splice(const Formula& other, const Terms& inputs) {
  Terms renamed;
  size_t next_input = 0;
  for (Step step : other.steps_) {
    for (Term& operand : step.operands) operand = renamed[operand];
    renamed.push_back(step.kernel == nullptr ? inputs[next_input++] : add(std::move(step)));
  }
  Terms results = other.outputs;
  for (Term& result : results) result = renamed[result];
  return results;
}

LaneFunction Formula::instantiate(int64_t lanes) const {
  // The last kernel can write the result where it belongs. With several results, an input must not
  // be overwritten before it has been passed on.
  const bool is_direct = outputs.size() == 1 && std::cmp_equal(outputs[0] + 1, size()) &&
                         steps_.back().kernel != nullptr;
  const auto room_of = [&](const Step& step) -> int64_t {
    if (step.kernel == nullptr && is_direct) return 0;
    return (lanes * bytes_of(step.element) + 63) / 64 * 64;
  };
  int64_t total = 0;
  for (const Step& step : steps_) total += room_of(step);
  const auto scratch = std::make_shared<Storage>(total);
  std::vector<void*> rooms(size());
  for (size_t at = 0, offset = 0; at < size(); offset += room_of(steps_[at++])) {
    rooms[at] = scratch->data() + offset;
  }

  return [this, is_direct, scratch, rooms, places = std::vector<const void*>(size())](
             const void* const* inputs, void* const* results, int64_t count) mutable {
    if (is_direct) rooms.back() = results[0];
    for (size_t at = 0; at < size(); ++at) {
      const Step& step = steps_[at];
      places[at] = step.kernel == nullptr ? *inputs++ : rooms[at];
      if (step.kernel == nullptr) continue;
      std::array<const void*, 3> operands{};
      for (size_t n = 0; n < step.operands.size(); ++n) operands[n] = places[step.operands[n]];
      step.kernel(operands.data(), rooms[at], count, step.parameter);
    }
    if (is_direct) return;
    for (const Term term : outputs) {
      if (places[term] == rooms[term]) continue;
      std::memcpy(rooms[term], places[term], count * bytes_of(element(term)));
      places[term] = rooms[term];
    }
    for (const Term term : outputs) {
      std::memcpy(*results++, rooms[term], count * bytes_of(element(term)));
    }
  };
}

}  // namespace rf::hlo
