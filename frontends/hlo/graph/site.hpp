// One op as it is being built. Its builder checks it, and then says once what gives its results.
#pragma once

#include "graph/builder.hpp"

namespace rf::hlo {

// A region that runs as a whole, as often as its op decides.
struct Nested {
  // inputs are those of the op's action.
  [[nodiscard]] Tensors run(Rank& rank, Tensors arguments, const Tensors& inputs) const;

  std::shared_ptr<const Block> block;
  size_t first_capture = 0;
};

class Site {
 public:
  Site(Builder& its_builder, const Op& its_op, const Values& its_operands);

  void expect_counts(size_t operand_count, size_t result_count, size_t region_count = 0) const;
  template <typename... Args>
  void require(bool holds, fmt::format_string<Args...> format, const Args&... args) const {
    if (!holds) op.fail("{}", fmt::vformat(format, fmt::make_format_args(args...)));
  }
  void expect_type(std::string_view what, const Type& given, const Type& wanted) const;
  void expect_region(size_t index, const Types& arguments, const Types& results) const;

  // One for each of that many dimensions. With a fallback, the attribute may be left out.
  [[nodiscard]] Dims integers(std::string_view key, int64_t count,
                              std::optional<int64_t> fallback = std::nullopt) const;
  // A dimension of a tensor of that rank.
  [[nodiscard]] int64_t dim(std::string_view key, int64_t rank) const;
  // Throws unless they are different dimensions of that rank.
  void check_dims(std::string_view what, const Dims& dims, int64_t rank) const;

  // What the region captures is added to the inputs of the op's action.
  [[nodiscard]] Nested nest(Graph region);
  void mark_effect() { has_effect_ = true; }
  void mark_light() { is_light_ = true; }

  // Each checks that these are the results that the op declares.
  void emit(const Types& results, Action action);
  void emit(const Type& result, std::function<Tensor(Rank&, Tensors&)> action);
  // The formula's inputs are the operands. Scalars among them are repeated.
  void emit(const Dims& shape, Formula formula);
  void emit_constant(const Tensor& value);
  void forward(Values values);

  [[nodiscard]] const Values& results() const { return results_; }

  Builder& builder;
  const Op& op;
  const Values operand_values;
  const Types operands;
  const Types declared;

 private:
  void add(Node node, const Types& results);

  Values inputs_;
  Values results_;
  bool has_effect_ = false;
  bool is_light_ = false;
};

// For an action with one result.
[[nodiscard]] Action single(std::function<Tensor(Rank&, Tensors&)> action);

}  // namespace rf::hlo
