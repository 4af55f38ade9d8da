// Bad arguments to the indexed kernels: each error names the argument and its value.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <numeric>
#include <rankfold/rankfold.hpp>
#include <vector>

#include "api/support/process_state.hpp"

namespace rankfold {
namespace {

using testing::Each;
using testing::HasSubstr;
using Indices = std::vector<int64_t>;

class TensorErrors : public testing::Test {
 protected:
  void TearDown() override { EXPECT_THAT(output_, Each(7)); }

  // Views of zeros, and of an output that must stay as it is.
  ConstTensor in(const Dims& shape, Dtype dtype = Dtype::kF32) {
    return {zeros_.data(), dtype, shape};
  }
  ConstTensor idx(const Dims& shape) { return in(shape, Dtype::kI64); }
  Tensor out(const Dims& shape, const Dims& strides = {}, Dtype dtype = Dtype::kF32) {
    return {output_.data(), dtype, shape, strides};
  }

  void pool(const Dims& shape, const PoolWindow& window) { max_pool(in(shape), window, out({1})); }

  std::vector<int64_t> zeros_ = std::vector<int64_t>(64);
  std::vector<float> output_ = std::vector<float>(64, 7);
};

std::string failure(Status status, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), status) << error.what();
    return error.what();
  }
  return "no error";
}

void refused(const char* text, const std::function<void()>& call) {
  EXPECT_THAT(failure(Status::kInvalidArgument, call), HasSubstr(text));
}

void refused(const char* text, rf_status status) {
  EXPECT_EQ(status, RF_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(rf_last_error(), HasSubstr(text));
}

TEST_F(TensorErrors, Tensors) {
  constexpr int64_t kHuge = int64_t{1} << 62;
  refused("rf_tensor_gather: x.shape is [3, -2]",
          [&] { gather(in({3, -2}), idx({1}), 0, out({1})); });
  refused("x.shape is [4611686018427387904, 4]",
          [&] { gather(in({kHuge, 4}), idx({1}), 0, out({1})); });
  refused("out.strides[0] is -4611686018427387904",
          [&] { gather(in({3}), idx({5}), 0, out({5}, {-kHuge})); });
  refused("x.dtype is 99", [&] { gather(in({3}, Dtype{99}), idx({1}), 0, out({1})); });
  refused("indices.dtype is u64; valid values: i32, i64, u32",
          [&] { gather(in({3}), in({1}, Dtype::kU64), 0, out({1})); });
  refused("out.dtype is f32; it must be i32",
          [&] { gather(in({3}, Dtype::kI32), idx({1}), 0, out({1})); });
  refused("the data of x is NULL",
          [&] { gather({nullptr, Dtype::kF32, {3}}, idx({1}), 0, out({1})); });

  const Tensor view = out({3});
  const rf_tensor good = view.to_c();
  rf_tensor bad = good;
  bad.ndim = 9;
  refused("table.ndim is 9", rf_tensor_scatter_flat(&bad, &good, &good, 0, nullptr));
  bad = {good.data, RF_F32, 1, nullptr, nullptr};
  refused("src.shape is NULL", rf_tensor_scatter_rows(&good, &good, &bad, 0, nullptr));
  refused("indices is NULL", rf_tensor_gather_elements(&good, nullptr, 0, &good, nullptr));
  refused("window is NULL", rf_tensor_max_pool(&good, nullptr, &good, nullptr, nullptr));
}

TEST_F(TensorErrors, ViewsThatTheirRangeCannotHold) {
  refused("spans 65 elements, but its range has 64", [&] { Tensor(output_, {5, 13}); });
  refused("spans 67 elements", [&] { Tensor(output_, {3, 3}, {-32, 1}); });
  refused("too many", [&] { Tensor(output_, {9}, {int64_t{1} << 62}); });
  refused("the strides have 1", [&] { Tensor(output_, {3, 3}, {1}); });
  refused("at most 8 dimensions", [] { Dims(std::vector<int>(9, 1)); });
  static_assert(!std::is_constructible_v<Tensor, const std::vector<float>&>);
  static_assert(!std::is_constructible_v<Tensor, ConstTensor>);
}

TEST_F(TensorErrors, GatherShapesAndAxes) {
  refused("axis is 2; for x.shape [3, 4] it must be -2 to 1",
          [&] { gather(in({3, 4}), idx({1}), 2, out({1})); });
  refused("axis is -3", [&] { gather_elements(in({3, 4}), idx({1, 1}), -3, out({1, 1})); });
  refused("x.ndim is 0", [&] { gather(in({}), idx({1}), 0, out({1})); });
  refused("batch_dims is 1", [&] { gather(in({3, 4}), idx({3}), 0, 1, out({1})); });
  refused("batch_dims is -2", [&] { gather(in({3, 4}), idx({3}), 1, -2, out({1})); });
  refused("indices.shape is [2, 1]; with batch_dims 1",
          [&] { gather(in({3, 4}), idx({2, 1}), 1, 1, out({1})); });
  refused("more than 8 dimensions",
          [&] { gather(in({1, 1, 1, 1, 1}), idx({1, 1, 1, 1, 1}), 0, out({1})); });
  refused("out.shape is [2, 3]; it must be [2, 4]",
          [&] { gather(in({3, 4}), idx({2}), 0, out({2, 3})); });
  refused("indices.shape is [2]; it must have as many dimensions",
          [&] { gather_elements(in({3, 4}), idx({2}), 0, out({2})); });
  refused("[9, 5], which in dimension 1 is larger than x.shape [3, 4]",
          [&] { gather_elements(in({3, 4}), idx({9, 5}), 0, out({9, 5})); });
}

TEST_F(TensorErrors, ScatterShapesAndReductions) {
  constexpr Reduction kAdd = Reduction::kAdd;
  refused("larger than updates.shape [1, 4]",
          [&] { scatter_elements(in({3, 4}), idx({2, 4}), in({1, 4}), 0, kAdd, out({3, 4})); });
  refused("out.shape is [4, 3]; it must be [3, 4]",
          [&] { scatter_elements(in({3, 4}), idx({1, 4}), in({1, 4}), 0, kAdd, out({4, 3})); });
  refused("indices.shape is [2, 2]; it must be [R], [1, R] or [R, 1]",
          [&] { scatter_rows(out({3, 4}), idx({2, 2}), in({4, 4}), kAdd); });
  refused("src.shape is [2, 3]; it must be [2, 4]",
          [&] { scatter_rows(out({3, 4}), idx({2}), in({2, 3}), kAdd); });
  refused("table.ndim is 0", [&] { scatter_rows(out({}), idx({1}), in({1}), kAdd); });
  refused("src.shape is [3]; it must be [2]",
          [&] { scatter_flat(out({3}), idx({2}), in({3}), kAdd); });
  refused("src.dtype is f64; it must be f32",
          [&] { scatter_flat(out({3}), idx({2}), in({2}, Dtype::kF64), kAdd); });
  refused("reduction is 5", [&] { scatter_flat(out({3}), idx({2}), in({2}), Reduction{5}); });
  refused("reduction is max, which is not defined for complex64", [&] {
    scatter_flat(out({3}, {}, Dtype::kComplex64), idx({2}), in({2}, Dtype::kComplex64),
                 Reduction::kMax);
  });
}

TEST_F(TensorErrors, Windows) {
  refused("window.ndim is 0", [&] { pool({4}, {}); });
  refused("window.ndim is 4", [&] { pool({2, 2, 2, 2}, {.size = {1, 1, 1, 1}}); });
  refused("window.size[1] is 0", [&] { pool({4, 4}, {.size = {2, 0}}); });
  refused("window.strides[0] is -1", [&] { pool({4}, {.size = {2}, .strides = {-1}}); });
  refused("window.strides has 1 numbers", [&] { pool({4, 4}, {.size = {2, 2}, .strides = {1}}); });
  refused("window.dilations[0] is 2147483648",
          [&] { pool({4}, {.size = {2}, .dilations = {int64_t{1} << 31}}); });
  refused("window.pad_after[0] is -1", [&] { pool({4}, {.size = {2}, .pad_after = {-1}}); });
  refused("window.padding is 7", [&] { pool({4}, {.size = {2}, .padding = Padding{7}}); });
  refused("window.padding is same, but",
          [&] { pool({4}, {.size = {2}, .padding = Padding::kSame, .pad_before = {1}}); });
  refused("window.size[0] is 2; it must be 0, since window.is_global",
          [&] { pool({4}, {.size = {2}, .global_dims = 1}); });
  refused("spatial dimension 0 of x is empty", [&] { pool({0}, {.global_dims = 1}); });
  refused("x.shape is [4]; for window.ndim 2", [&] { pool({4}, {.size = {2, 2}}); });
  refused("window.size[0] is 5, which spans 5 cells, but the padded input has 4",
          [&] { pool({4}, {.size = {5}}); });
  refused("window 0 of spatial dimension 0 lies wholly in padding",
          [&] { pool({4}, {.size = {2}, .pad_before = {2}}); });
  refused("window 2 of spatial dimension 0 lies wholly in padding",
          [&] { pool({4}, {.size = {2}, .pad_after = {2}}); });
  refused("out.shape is [1]; it must be [2]", [&] { pool({4}, {.size = {2}}); });
  refused("x.dtype is complex64",
          [&] { max_pool(in({2}, Dtype::kComplex64), {.size = {2}}, out({1})); });
  refused("argmax.dtype is f32; it must be i64",
          [&] { max_pool_with_argmax(in({2}), {.size = {2}}, out({1}), out({1})); });
}

TEST_F(TensorErrors, OverlappingOutputs) {
  refused("out.strides is [0], so with shape [2] it overlaps itself",
          [&] { gather(in({3}), idx({2}), 0, out({2}, {0})); });
  refused("table.strides is [2, 1]",
          [&] { scatter_rows(out({2, 3}, {2, 1}), idx({1}), in({1, 3}), Reduction::kAdd); });
  refused(" overlaps x at ", [&] { gather(out({3}), idx({3}), 0, out({3})); });
  refused(" overlaps src at ",
          [&] { scatter_flat(out({3}), idx({1}), out({1}), Reduction::kAdd); });
  refused(" overlaps indices at ",
          [&] { scatter_flat(out({3}), out({1}, {}, Dtype::kI32), in({1}), Reduction::kAdd); });
  refused(" overlaps x at ", [&] {
    scatter_elements(out({2, 2}, {1, 2}), idx({1, 1}), in({1, 1}), 0, Reduction::kAdd, out({2, 2}));
  });
  refused(" overlaps out at ", [&] {
    max_pool_with_argmax(in({2}), {.size = {2}}, out({1}), out({1}, {}, Dtype::kI64));
  });
}

TEST_F(TensorErrors, OptionsAndSettings) {
  const auto with = [&](const TensorOptions& options) {
    gather(in({3}), idx({1}), 0, out({1}), options);
  };
  refused("options.out_of_range is 5", [&] { with({.out_of_range = OutOfRange{5}}); });
  refused("options.threads is -1", [&] { with({.threads = -1}); });
  refused("options.variant is \"best\"; valid values for this call: ",
          [&] { with({.variant = "best"}); });
  refused("options.out_of_range is wrap, but the indexed axis is empty",
          [&] { gather(in({0}), idx({1}), 0, out({1}), {.out_of_range = OutOfRange::kWrap}); });
  for (const char* value : {"0", "257", "2x"}) {
    const rf::test::ScopedVariable threads("RANKFOLD_THREADS", value);
    refused("RANKFOLD_THREADS is \"", [&] { with({}); });
  }
}

TEST_F(TensorErrors, Plans) {
  const auto plan = TensorPlan::scatter_flat(out({3}), idx({1}), in({1}), Reduction::kAdd);
  refused("the data of src is NULL",
          [&] { plan.run({.indices = zeros_.data(), .out = output_.data()}); });
  refused("data.x is set",
          [&] { plan.run({zeros_.data(), zeros_.data(), zeros_.data(), output_.data()}); });
  refused("plan is NULL", [] { TensorPlan().run({}); });
  refused("out_plan is NULL",
          rf_tensor_plan_gather(nullptr, nullptr, 0, 0, nullptr, nullptr, nullptr));
}

TEST_F(TensorErrors, TheFirstBadIndexIsNamed) {
  std::vector<float> scratch(4);
  EXPECT_EQ(failure(Status::kOutOfRange,
                    [&] {
                      gather(in({3}), {Indices{0, 9, 3, 1}, {2, 2}, {1, 2}}, 0, {scratch, {2, 2}});
                    }),
            "rf_tensor_gather: indices[0, 1] is 3, which is outside [0, 3)");
  EXPECT_EQ(failure(Status::kOutOfRange,
                    [&] {
                      scatter_flat(out({3}), Indices{-3, -4}, in({2}), Reduction::kNone,
                                   {.negative_indices = true});
                    }),
            "rf_tensor_scatter_flat: indices[1] is -4, which is outside [-3, 3)");
  EXPECT_THAT(
      failure(
          Status::kOutOfRange,
          [&] { gather(in({3, 0}), std::array{~0U}, 0, out({1, 0}), {.negative_indices = true}); }),
      HasSubstr("indices[0] is 4294967295"));
}

TEST_F(TensorErrors, ABadLastIndexLeavesALargeTableUntouched) {
  constexpr int64_t kCount = 1 << 19;
  output_.assign(kCount, 7);
  Indices indices(kCount);
  const std::vector<float> src(kCount, 1);
  for (const int64_t width : {1, 64}) {
    const int64_t rows = kCount / width;
    std::iota(indices.begin(), indices.end(), 1);
    EXPECT_THAT(failure(Status::kOutOfRange,
                        [&] {
                          scatter_rows(out({rows, width}), {indices, {rows}}, {src, {rows, width}},
                                       Reduction::kAdd, {.threads = 2});
                        }),
                HasSubstr("indices[" + std::to_string(rows - 1) + "]"));
  }
}

}  // namespace
}  // namespace rankfold
