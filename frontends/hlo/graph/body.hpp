// A region of scalars, such as that of a reduction, which is applied to many lanes at once.
#pragma once

#include "graph/site.hpp"

namespace rf::hlo {

class Body {
 public:
  Body() = default;
  // The region's types must have been checked.
  Body(Site& site, const Graph& region);

  // inputs are those of the op's action. They, the rank and this must outlive the result.
  [[nodiscard]] LaneFunction instantiate(Rank& rank, const Tensors& inputs) const;

 protected:
  // If the region is only elementwise ops. Otherwise it runs once for each lane.
  std::optional<Formula> formula_;

 private:
  Nested nested_;
  Types arguments_;
};

// A body of the form (a..., b...) -> (a op b)...
class Reducer : public Body {
 public:
  // The library has kernels for these.
  enum Known : uint8_t { kOther, kReplace, kAdd, kMultiply, kMinimum, kMaximum, kAnd, kOr, kXor };

  // For those elements, or for ones that they are promoted to.
  Reducer(Site& site, size_t region, const std::vector<Element>& given);

  [[nodiscard]] bool commutes() const { return known > kReplace; }
  [[nodiscard]] size_t arity() const { return results.size(); }
  // That many of the tensors, from first on, in the elements that the body works in.
  [[nodiscard]] Tensors to_working(Tensors& tensors, size_t first) const;
  [[nodiscard]] Tensors to_results(Tensors tensors) const;
  [[nodiscard]] Types result_types(const Dims& shape) const;

  Known known = kOther;
  std::vector<Element> results;
  // The same, except that a known op on narrow floats accumulates in f32.
  std::vector<Element> working;
};

// The region takes two arguments for each result.
[[nodiscard]] Reducer::Known recognise(const Graph& region);
[[nodiscard]] bool is_promotable(Element from, Element to);

// Of the first operands, which must all have one shape.
[[nodiscard]] std::vector<Element> elements_of_inputs(const Site& site, size_t count);

}  // namespace rf::hlo
