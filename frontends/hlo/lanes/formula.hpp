// A function of scalars that is applied to many at once, one kernel after another, with all that
// lies between them in the first cache. Both fused elementwise ops and the bodies of reductions are
// formulas.
#pragma once

#include <functional>

#include "data/tensor.hpp"
#include "lanes/kernel.hpp"

namespace rf::hlo {

// The most elements that are worked on at once.
inline constexpr int64_t kLanes = 512;

// An output may be any of the inputs.
using LaneFunction =
    std::function<void(const void* const* inputs, void* const* outputs, int64_t count)>;

[[nodiscard]] const Operation* find_operation(std::string_view name);

class Formula {
 public:
  using Term = int;
  using Terms = std::vector<Term>;

  [[nodiscard]] Element element(Term term) const { return steps_[term].element; }
  [[nodiscard]] size_t size() const { return steps_.size(); }
  [[nodiscard]] std::vector<Element> input_elements() const;

  Term input(Element element);
  Term constant(const Tensor& scalar);
  Term convert(Term value, Element to);
  // Empty if the operation does not take that type. All operands have the same.
  std::optional<Term> apply(const Operation& operation, Terms operands);
  Term select(Term is_first, Term first, Term second);
  // An integer that is ordered as the float is by totalOrder.
  Term total_order(Term value);
  Term reduce_precision(Term value, int64_t exponent_bits, int64_t mantissa_bits);
  // Gives the other's outputs for those inputs.
  Terms splice(const Formula& other, const Terms& inputs);

  // For up to that many elements at a time, on one thread. This formula must outlive it.
  [[nodiscard]] LaneFunction instantiate(int64_t lanes) const;

  Terms outputs;

 private:
  struct Step {
    Kernel kernel;  // Null for an input.
    Element element;
    Terms operands{};
    Parameter parameter{};
  };

  Term add(Step step);

  std::vector<Step> steps_;
};

}  // namespace rf::hlo
