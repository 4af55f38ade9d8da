// sort and top_k, by which programs route tokens. Both are stable.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "graph/body.hpp"
#include "lanes/sweep.hpp"
#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

// Both are dense.
void take_from_row(const Tensor& from, int64_t from_start, std::span<const int64_t> positions,
                   const Tensor& to, int64_t to_start) {
  const int64_t width = from.width();
  for (const int64_t position : positions) {
    std::memcpy(to.data + to_start++ * width, from.data + (from_start + position) * width, width);
  }
}

Tensors sort_rows(const LaneFunction& comparator, const Tensors& inputs) {
  Tensors results;
  for (const Tensor& input : inputs) results.push_back(Tensor::allocate(input.type));
  const int64_t length = inputs[0].shape().back();
  std::vector<const void*> operands(2 * inputs.size());
  for (int64_t start = 0, end = inputs[0].type.count(); start < end; start += length) {
    Dims order = count_up(0, length);
    std::ranges::stable_sort(order, [&](int64_t left, int64_t right) {
      for (size_t at = 0; at < inputs.size(); ++at) {
        operands[2 * at] = inputs[at].data + (start + left) * inputs[at].width();
        operands[2 * at + 1] = inputs[at].data + (start + right) * inputs[at].width();
      }
      uint8_t is_less = 0;
      void* const verdict = &is_less;
      comparator(operands.data(), &verdict, 1);
      return is_less != 0;
    });
    for (size_t at = 0; at < inputs.size(); ++at) {
      take_from_row(inputs[at], start, order, results[at], start);
    }
  }
  return results;
}

void build_sort(Site& site) {
  const size_t count = site.operands.size();
  site.expect_counts(count, count, 1);
  Types pairs;
  for (const Element element : elements_of_inputs(site, count)) {
    pairs.insert(pairs.end(), 2, {element, {}});
  }
  site.expect_region(0, pairs, {{Element::kBool, {}}});
  const int64_t dims = site.operands[0].rank();
  const std::optional<Attribute> given = site.op.find("dimension");
  int64_t dim = given ? given->integer() : -1;
  if (dim < 0) dim += dims;
  site.check_dims("its dimension", {dim}, dims);
  const Dims order = others(dims, {dim}) + Dims{dim};
  const Body comparator(site, site.builder.build_region(site.op.regions[0]));
  site.emit(site.operands, [=](Rank& rank, Tensors& in) {
    Tensors rows;
    for (size_t at = 0; at < count; ++at) rows.push_back(in[at].transposed(order).dense());
    rows = sort_rows(comparator.instantiate(rank, in), rows);
    for (Tensor& sorted : rows) sorted = sorted.transposed(inverse(order));
    return rows;
  });
}

void build_top_k(Site& site) {
  site.expect_counts(1, 2);
  const Type& operand = site.operands[0];
  const int64_t k = site.op.attribute("k").integer();
  site.require(operand.rank() > 0 && k >= 0 && k <= operand.shape.back() &&
                   kind_of(operand.element) != Kind::kComplex,
               "cannot take the top {} of {}", k, describe(operand));
  const int64_t length = operand.shape.back();
  const Dims shape = part(operand.shape, 0, operand.rank() - 1) + Dims{k};
  const Types types = {{operand.element, shape}, {Element::kI32, shape}};
  Formula to_key;
  Formula::Term key = to_key.input(operand.element);
  if (kind_of(operand.element) == Kind::kFloat) key = to_key.total_order(key);
  to_key.outputs = {to_key.convert(key, Element::kI64)};
  const int64_t flip = operand.element == Element::kU64 ? INT64_MIN : 0;

  site.emit(types, [=](Rank&, Tensors& in) {
    const Tensor input = in[0].dense();
    const Tensor keys = evaluate(to_key, {input});
    Tensors results = {Tensor::allocate(types[0]), Tensor::allocate(types[1])};
    Dims order(length);
    for (int64_t row = 0, total = types[0].count(); row * k < total; ++row) {
      const int64_t* own = keys.as<int64_t>() + row * length;
      std::iota(order.begin(), order.end(), int64_t{0});
      std::ranges::partial_sort(order, order.begin() + k, [&](int64_t left, int64_t right) {
        return own[left] == own[right] ? left<right : (own[left] ^ flip)>(own[right] ^ flip);
      });
      take_from_row(input, row * length, std::span(order).first(k), results[0], row * k);
      std::copy_n(order.begin(), k, results[1].as<int32_t>() + row * k);
    }
    return results;
  });
}

}  // namespace

OpList sort_ops() {
  static constexpr auto kOps = std::to_array<NamedOp>({
      {"chlo.top_k", build_top_k},
      {"stablehlo.sort", build_sort},
  });
  return kOps;
}

}  // namespace rf::hlo
