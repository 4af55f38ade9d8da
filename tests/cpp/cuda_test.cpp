// The C++ header's options for CUDA memory, over the simulator.
#include <cuda_runtime.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <rankfold/rankfold.hpp>
#include <thread>

namespace rankfold {
namespace {

using testing::ElementsAre;

class CppCuda : public testing::Test {
 protected:
  void SetUp() override {
    setenv("RANKFOLD_CUDA_MODULE", CUDA_SIMULATOR, 1);
    check_memory(Memory::kCuda);
    cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, 0);
  }
  void TearDown() override {
    cudaStreamDestroy(stream_);
    for (void* memory : allocations_) cudaFree(memory);
  }

  // The values arrive late, so a call that ignores the stream misses them.
  template <typename T>
  std::span<T> upload(const std::vector<T>& values) {
    const auto source = std::as_bytes(std::span(values));
    const auto& kept = sources_.emplace_back(source.begin(), source.end());
    cudaMalloc(&allocations_.emplace_back(), kept.size());
    const auto pause = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(5)); };
    cudaLaunchHostFunc(stream_, pause, nullptr);
    cudaMemcpyAsync(allocations_.back(), kept.data(), kept.size(), cudaMemcpyDefault, stream_);
    return {static_cast<T*>(allocations_.back()), values.size()};
  }

  template <typename T>
  std::vector<T> download(std::span<T> memory) {
    std::vector<T> values(memory.size());
    cudaMemcpyAsync(values.data(), memory.data(), memory.size_bytes(), cudaMemcpyDefault, stream_);
    cudaStreamSynchronize(stream_);
    return values;
  }

  cudaStream_t stream_ = nullptr;
  std::vector<void*> allocations_;
  std::vector<std::vector<std::byte>> sources_;
};

TEST_F(CppCuda, ACollectiveTakesMemoryAndStream) {
  Communicator comm(make_unique_id(), 0, 1);
  const auto data = upload<float>({1, 2});
  comm.all_reduce(data, Op::kPremulSum, {.scale = 3, .memory = Memory::kCuda, .stream = stream_});
  EXPECT_THAT(download(data), ElementsAre(3, 6));
}

TEST_F(CppCuda, AnIndexedCallRecordsItsFault) {
  const auto fault = upload<IndexFault>({{}});
  const auto out = upload<float>({0, 0});
  gather(upload<float>({1, 2, 3}), upload<int32_t>({2, 7}), 0, 0, out,
         {.memory = Memory::kCuda, .stream = stream_, .index_fault = fault.data()});
  EXPECT_THAT(download(fault), ElementsAre(testing::FieldsAre(1, 1, 7, 3)));
}

TEST_F(CppCuda, APlanTakesStreamWorkspaceAndFaultFromEachRun) {
  const auto table = upload<float>({1, 2, 3});
  const auto indices = upload<int32_t>({2, 2});
  const auto src = upload<float>({10, 20});
  const auto plan = TensorPlan::scatter_flat(table, indices, src, Reduction::kAdd,
                                             {.variant = "cuda_sorted", .memory = Memory::kCuda});
  const auto workspace = upload(std::vector<std::byte>(plan.scratch_bytes()));
  const auto fault = upload<IndexFault>({{}});
  TensorData data{.indices = indices.data(),
                  .updates = src.data(),
                  .out = table.data(),
                  .stream = stream_,
                  .workspace = workspace,
                  .index_fault = fault.data()};
  plan.run(data);
  EXPECT_THAT(download(table), ElementsAre(1, 2, 33));

  data.indices = upload<int32_t>({0, 9}).data();
  plan.run(data);
  EXPECT_EQ(download(fault)[0].index, 9);

  data.workspace = workspace.first(1);
  EXPECT_THROW(plan.run(data), Error);
}

}  // namespace
}  // namespace rankfold
