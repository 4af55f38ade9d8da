#include "ops/reduce.hpp"

#include <algorithm>

#include "lanes/sweep.hpp"
#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

// More terms than this are first reduced pairwise, which rounds less and fills the lanes.
constexpr int64_t kMostTermsInTurn = 32;

Tensors allocate_like(const Tensors& models, const Dims& shape) {
  Tensors made;
  for (const Tensor& model : models) made.push_back(Tensor::allocate({model.element(), shape}));
  return made;
}

// The inputs are [outer, terms, inner]. Gives half the terms, or with an odd number leaves the last
// out. Only a body that commutes may pair those that are not neighbours.
Tensors halve(const LaneFunction& body, const Tensors& inputs, bool commutes) {
  const int64_t half = inputs[0].shape()[1] / 2;
  Tensors operands;
  for (const int64_t side : {0, 1}) {
    for (const Tensor& input : inputs) {
      operands.push_back(input.sliced(1, commutes ? side * half : side, half, commutes ? 1 : 2));
    }
  }
  Tensors results = allocate_like(inputs, operands[0].shape());
  sweep(body, operands, results);
  return results;
}

Tensors terms_first(Tensors inputs, int64_t start, int64_t count) {
  for (Tensor& input : inputs) input = input.sliced(1, start, count).transposed({1, 0, 2});
  return inputs;
}

Tensors reduce_middle(const Tensors& initials, const LaneFunction& body, Tensors inputs,
                      bool commutes) {
  std::vector<Tensors> left_out;
  for (int64_t terms = inputs[0].shape()[1]; terms > kMostTermsInTurn; terms /= 2) {
    if (terms % 2 != 0) {
      left_out.push_back(terms_first(inputs, terms - 1, 1));
      for (Tensor& last : left_out.back()) last = last.compact();
    }
    inputs = halve(body, inputs, commutes);
  }
  Tensors totals = fold_from(initials, body, terms_first(inputs, 0, inputs[0].shape()[1]), 1);
  for (; !left_out.empty(); left_out.pop_back()) fold(body, left_out.back(), 1, totals);
  return totals;
}

void build_reduce(Site& site) {
  const Reducer reducer = make_reducer_with_initials(site);
  const Dims shape = site.operands[0].shape;
  Dims dims = site.op.attribute("dimensions").integers();
  site.check_dims("its dimensions", dims, std::ssize(shape));
  std::ranges::sort(dims);
  const Dims kept = others(std::ssize(shape), dims);
  const Dims result = pick(shape, kept);
  const int64_t before = dims.empty() ? 0 : dims[0];
  const Dims outer = part(kept, 0, before);
  const Dims inner = part(kept, before, kept.size());
  const Dims order = outer + dims + inner;
  const Dims merged = {product(pick(shape, outer)), product(pick(shape, dims)),
                       product(pick(shape, inner))};

  site.emit(reducer.result_types(result), [=](Rank& rank, Tensors& in) {
    Tensors inputs = reducer.to_working(in, 0);
    for (Tensor& input : inputs) input = input.transposed(order).reshaped(merged);
    Tensors totals =
        reduce_middle(reducer.to_working(in, reducer.arity()), reducer.instantiate(rank, in),
                      std::move(inputs), reducer.commutes());
    for (Tensor& total : totals) total = total.reshaped(result);
    return reducer.to_results(std::move(totals));
  });
}

}  // namespace

Reducer make_reducer_with_initials(Site& site) {
  const size_t count = site.declared.size();
  site.expect_counts(2 * count, count, 1);
  const std::vector<Element> elements = elements_of_inputs(site, count);
  for (size_t at = 0; at < count; ++at) {
    site.expect_type("an initial value", site.operands[count + at], {elements[at], {}});
  }
  return {site, 0, elements};
}

Tensors fold_from(const Tensors& initials, const LaneFunction& body, const Tensors& inputs,
                  size_t dims) {
  const Dims shape = part(inputs[0].shape(), dims, inputs[0].type.rank());
  Tensors totals;
  for (const Tensor& initial : initials) totals.push_back(initial.repeated(shape).copied());
  fold(body, inputs, dims, totals);
  return totals;
}

OpList reduce_ops() {
  static constexpr auto kOps = std::to_array<NamedOp>({{"stablehlo.reduce", build_reduce}});
  return kOps;
}

}  // namespace rf::hlo
