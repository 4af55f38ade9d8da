// dot_general, as a batch of matrix products. Transposed and sliced operands need no copy.
#include <algorithm>
#include <climits>

#include "lanes/loops.hpp"
#include "lanes/sweep.hpp"
#include "ops/blas.hpp"
#include "ops/ops.hpp"

namespace rf::hlo {
namespace {

// For integers, and where there is no BLAS. All three matrices are dense.
template <typename T>
void multiply_plainly(const void* left, const void* right, void* product, int64_t rows,
                      int64_t columns, int64_t depth) {
  // So much of the right matrix stays in the second cache.
  constexpr int64_t kPanelDepth = 128;
  constexpr int64_t kPanelColumns = 512;
  std::fill_n(static_cast<T*>(product), rows * columns, T());
  for (int64_t first = 0; first < columns; first += kPanelColumns) {
    const int64_t count = std::min(kPanelColumns, columns - first);
    for (int64_t top = 0; top < depth; top += kPanelDepth) {
      for (int64_t row = 0; row < rows; ++row) {
        T* __restrict sums = static_cast<T*>(product) + row * columns + first;
        for (int64_t k = top; k < std::min(depth, top + kPanelDepth); ++k) {
          const T factor = static_cast<const T*>(left)[row * depth + k];
          const T* terms = static_cast<const T*>(right) + k * columns + first;
          for (int64_t at = 0; at < count; ++at) sums[at] += factor * terms[at];
        }
      }
    }
  }
}

auto find_plain_product(Element element) {
  if (element == Element::kU32) return Widest<&multiply_plainly<uint32_t>>::choose();
  if (element == Element::kF32) return Widest<&multiply_plainly<float>>::choose();
  if (element == Element::kU64) return &multiply_plainly<uint64_t>;
  if (element == Element::kF64) return &multiply_plainly<double>;
  return element == Element::kC64 ? &multiply_plainly<std::complex<float>>
                                  : &multiply_plainly<std::complex<double>>;
}

// Of the last two dimensions. Empty if BLAS cannot describe them.
std::optional<BlasMatrix> to_blas(const Tensor& matrices) {
  const size_t last = matrices.strides.size() - 1;
  for (const bool is_transposed : {false, true}) {
    const size_t inner = is_transposed ? last - 1 : last;
    const size_t outer = is_transposed ? last : last - 1;
    const int64_t length = matrices.shape()[inner];
    const int64_t leading = matrices.shape()[outer] == 1 ? length : matrices.strides[outer];
    if ((length == 1 || matrices.strides[inner] == 1) && leading >= length && leading <= INT_MAX) {
      return BlasMatrix{matrices.data, is_transposed, static_cast<int>(leading)};
    }
  }
  return std::nullopt;
}

struct Dot {
  [[nodiscard]] Tensor run(const Rank& rank, const Tensors& operands) const;

  // What makes the operands [batch..., rows, depth] and [batch..., depth, columns].
  std::array<Dims, 2> orders;
  Dims batch;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Element working;
  Type result;
};

Tensor Dot::run(const Rank& rank, const Tensors& operands) const {
  if (result.count() == 0 || depth == 0) return Tensor::zeros(result);
  const bool uses_blas = has_blas(working) && std::max({rows, columns, depth}) <= INT_MAX;
  const auto prepare = [&](size_t side, const Dims& sizes) {
    const Tensor matrices =
        converted(operands[side], working).transposed(orders[side]).reshaped(batch + sizes);
    return uses_blas && to_blas(matrices) ? matrices : matrices.dense();
  };
  const Tensor left = prepare(0, {rows, depth});
  const Tensor right = prepare(1, {depth, columns});
  BlasMatrix one = to_blas(left).value_or(BlasMatrix());
  BlasMatrix two = to_blas(right).value_or(BlasMatrix());
  const Tensor products = Tensor::allocate({working, result.shape});
  const int64_t width = products.width();
  std::byte* next = products.data;
  for_each_position(batch, left.strides, right.strides, [&](int64_t from_left, int64_t from_right) {
    one.data = left.data + from_left * width;
    two.data = right.data + from_right * width;
    if (uses_blas) {
      blas_multiply(working, rows, columns, depth, one, two, next, rank.threads());
    } else {
      find_plain_product(working)(one.data, two.data, next, rows, columns, depth);
    }
    next += rows * columns * width;
  });
  return converted(products, result.element);
}

// Integers wrap alike with and without a sign, and narrow floats accumulate in f32.
Element choose_working(const Site& site) {
  const std::array all = {site.operands[0].element, site.operands[1].element,
                          site.declared[0].element};
  const auto has = [&](Kind kind) { return std::ranges::count(all, kind, kind_of) != 0; };
  const bool is_double =
      std::ranges::any_of(all, [](Element element) { return bytes_of(part_of(element)) == 8; });
  if (has(Kind::kComplex)) return is_double ? Element::kC128 : Element::kC64;
  if (!is_integer(all[2]) && has(Kind::kFloat)) return is_double ? Element::kF64 : Element::kF32;
  if (has(Kind::kFloat)) return Element::kF64;
  return is_double || all[2] == Element::kBool ? Element::kU64 : Element::kU32;
}

void emit_dot(Site& site, const std::array<Dims, 2>& batching,
              const std::array<Dims, 2>& contracting) {
  const Dims& left = site.operands[0].shape;
  const Dims& right = site.operands[1].shape;
  std::array<Dims, 2> free;
  for (const size_t side : {0, 1}) {
    const int64_t rank = site.operands[side].rank();
    site.check_dims("its batching and contracting dimensions", batching[side] + contracting[side],
                    rank);
    free[side] = others(rank, batching[side] + contracting[side]);
  }
  for (const auto& [verb, dims] : {std::pair("batches", batching), {"contracts", contracting}}) {
    site.require(pick(left, dims[0]) == pick(right, dims[1]), "{} the sizes {} with {}", verb,
                 describe(pick(left, dims[0])), describe(pick(right, dims[1])));
  }
  const Dims batch = pick(left, batching[0]);
  const Dot dot = {{batching[0] + free[0] + contracting[0], batching[1] + contracting[1] + free[1]},
                   batch,
                   product(pick(left, free[0])),
                   product(pick(right, free[1])),
                   product(pick(left, contracting[0])),
                   choose_working(site),
                   {site.declared[0].element, batch + pick(left, free[0]) + pick(right, free[1])}};
  site.emit(dot.result, [dot](Rank& rank, Tensors& in) { return dot.run(rank, in); });
}

void build_dot_general(Site& site) {
  site.expect_counts(2, 1);
  const std::optional<Attribute> numbers = site.op.find("dot_dimension_numbers");
  const auto read = [&](std::string_view key) {
    const std::optional<Attribute> given = numbers ? numbers->find_field(key) : site.op.find(key);
    return given ? given->integers() : Dims();
  };
  emit_dot(site, {read("lhs_batching_dimensions"), read("rhs_batching_dimensions")},
           {read("lhs_contracting_dimensions"), read("rhs_contracting_dimensions")});
}

void build_dot(Site& site) {
  site.expect_counts(2, 1);
  emit_dot(site, {}, {Dims{site.operands[0].rank() - 1}, Dims{0}});
}

}  // namespace

OpList dot_ops() {
  static constexpr auto kOps = std::to_array<NamedOp>({
      {"stablehlo.dot", build_dot},
      {"stablehlo.dot_general", build_dot_general},
  });
  return kOps;
}

}  // namespace rf::hlo
