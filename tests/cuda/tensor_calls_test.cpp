// The indexed calls on device memory, through the C ABI: streams, graphs, workspaces and errors.
#include <gmock/gmock.h>
#include <rankfold/rankfold.h>

#include "cuda/support/device.hpp"

namespace rf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Adds three rows to a table of four.
class DeviceScatter : public DeviceTest {
 protected:
  struct Buffers {
    DeviceBuffer table{std::vector<float>(8, 0)};
    DeviceBuffer indices{std::vector<int64_t>{3, 0, 3}};
    DeviceBuffer src{std::vector<float>{1, 2, 3, 4, 5, 6}};
    DeviceBuffer fault{std::vector<int64_t>(4, 0)};
    TestStream stream;
  };

  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    on.emplace();
    table = {on->table.data(), RF_F32, 2, kTableShape.data(), nullptr};
    indices = {on->indices.data(), RF_I64, 1, kSrcShape.data(), nullptr};
    src = {on->src.data(), RF_F32, 2, kSrcShape.data(), nullptr};
    options.struct_size = sizeof options;
    options.memory = RF_MEMORY_CUDA;
    options.variant = "cuda_sorted";
    options.stream = on->stream.get();
  }

  rf_status scatter() {
    return rf_tensor_scatter_rows(&table, &indices, &src, RF_REDUCE_ADD, &options);
  }
  void report_on_device() {
    options.index_fault = reinterpret_cast<rf_index_fault*>(on->fault.data());
  }
  void set_indices(const std::vector<int64_t>& values) {
    on->indices.upload(std::as_bytes(std::span(values)));
  }
  void expect_added(float times) {
    on->stream.finish();
    EXPECT_THAT(on->table.as<float>(),
                ElementsAre(3 * times, 4 * times, 0, 0, 0, 0, 6 * times, 8 * times));
  }
  static void expect_status(rf_status status, rf_status expected, const char* phrase) {
    EXPECT_EQ(status, expected);
    EXPECT_THAT(rf_last_error(), HasSubstr(phrase));
  }

  static constexpr std::array<int64_t, 2> kTableShape = {4, 2};
  static constexpr std::array<int64_t, 2> kSrcShape = {3, 2};
  std::optional<Buffers> on;
  rf_tensor table{};
  rf_tensor indices{};
  rf_tensor src{};
  rf_tensor_options options{};
};

TEST_F(DeviceScatter, BadIndexIsNamedAndHarmsNothing) {
  set_indices({1, 4, -9});
  expect_status(scatter(), RF_ERROR_OUT_OF_RANGE, "indices[1] is 4, which is outside [0, 4)");
  expect_added(0);
  set_indices({3, 0, 3});
  ASSERT_EQ(scatter(), RF_OK) << rf_last_error();
  expect_added(1);
}

TEST_F(DeviceScatter, IndexFaultKeepsTheFirstAndSparesLaterCalls) {
  report_on_device();
  for (const int64_t last : {7, 9, 3}) {
    set_indices({3, 0, last});
    ASSERT_EQ(scatter(), RF_OK) << rf_last_error();
    on->stream.finish();
  }
  expect_added(1);
  EXPECT_THAT(on->fault.as<int64_t>(), ElementsAre(1, 2, 7, 4));
}

TEST_F(DeviceScatter, OnlyAddsWorkToItsStream) {
  report_on_device();
  // The first launch of a kernel may wait for the device.
  ASSERT_EQ(scatter(), RF_OK) << rf_last_error();
  on->stream.finish();
  on->stream.hold();
  ASSERT_EQ(scatter(), RF_OK) << rf_last_error();
  EXPECT_EQ(on->table.as<float>()[0], 3);
  expect_added(2);
}

TEST_F(DeviceScatter, WaitForTheCheckHasADeadline) {
  ASSERT_EQ(scatter(), RF_OK) << rf_last_error();
  on->stream.hold();
  setenv("RANKFOLD_TIMEOUT", "0.05", 1);
  expect_status(scatter(), RF_ERROR_TIMEOUT, "has not checked the indices");
  unsetenv("RANKFOLD_TIMEOUT");
  expect_added(2);
}

TEST_F(DeviceScatter, CanBeCapturedUnlessItWouldWait) {
  must(cudaStreamBeginCapture(on->stream.get(), cudaStreamCaptureModeGlobal));
  expect_status(scatter(), RF_ERROR_INVALID_ARGUMENT, "give an index_fault");
  report_on_device();
  EXPECT_EQ(scatter(), RF_OK) << rf_last_error();
  cudaGraph_t graph = nullptr;
  must(cudaStreamEndCapture(on->stream.get(), &graph));
  expect_added(0);
  cudaGraphExec_t runnable = nullptr;
  must(cudaGraphInstantiate(&runnable, graph, 0));
  for (int launch = 0; launch < 3; ++launch) must(cudaGraphLaunch(runnable, on->stream.get()));
  expect_added(3);
  must(cudaGraphExecDestroy(runnable));
  must(cudaGraphDestroy(graph));
}

TEST_F(DeviceScatter, PlanRunsInTheCallersWorkspace) {
  rf_tensor_plan* plan = nullptr;
  const auto make = [&] {
    return rf_tensor_plan_scatter_rows(&table, &indices, &src, RF_REDUCE_ADD, &options, &plan);
  };
  expect_status(make(), RF_ERROR_INVALID_ARGUMENT, "from each run's data");
  options.stream = nullptr;
  ASSERT_EQ(make(), RF_OK) << rf_last_error();
  const size_t bytes = rf_tensor_plan_scratch_bytes(plan);
  const DeviceBuffer workspace(bytes);
  rf_tensor_data data{sizeof data, nullptr,          indices.data,     src.data,  table.data,
                      nullptr,     on->stream.get(), workspace.data(), bytes - 1, nullptr};
  expect_status(rf_tensor_plan_run(plan, &data), RF_ERROR_INVALID_ARGUMENT, "workspace_bytes");
  data.workspace_bytes = bytes;
  EXPECT_EQ(rf_tensor_plan_run(plan, &data), RF_OK) << rf_last_error();
  rf_tensor_plan_destroy(plan);
  expect_added(1);
}

TEST_F(DeviceScatter, FloatsAreAtomicOnlyIfRelaxed) {
  options.variant = "cuda_atomic";
  expect_status(scatter(), RF_ERROR_INVALID_ARGUMENT, "cuda_owners, cuda_sorted");
  options.relaxed = 1;
  ASSERT_EQ(scatter(), RF_OK) << rf_last_error();
  expect_added(1);
}

TEST_F(DeviceScatter, MemoryThatADeviceCannotUseIsRefused) {
  std::array<float, 6> on_host{};
  src.data = on_host.data();
  expect_status(scatter(), RF_ERROR_INVALID_ARGUMENT, "is ordinary host memory");
  const DeviceBuffer roomy(64);
  src.data = roomy.data() + 2;
  expect_status(scatter(), RF_ERROR_INVALID_ARGUMENT, "aligned to 4 bytes");
  options.variant = nullptr;
  options.memory = RF_MEMORY_HOST;
  expect_status(scatter(), RF_ERROR_INVALID_ARGUMENT, "only for options.memory cuda");
  expect_added(0);
}

}  // namespace
}  // namespace rf::test
