// Calls that move data, and groups of them.
#include <cmath>
#include <numeric>

#include "nccl/support.hpp"

namespace rf::nccl_test {
namespace {

template <typename T>
void expect_reduction(ncclDataType_t type, ncclRedOp_t op, std::vector<T> inputs, T expected) {
  const World world(static_cast<int>(inputs.size()));
  // Shows an element that is taken for a longer one.
  std::vector<std::array<T, 2>> outputs(inputs.size(), {T(7), T(7)});
  EXPECT_OK(world.in_group([&](int rank, ncclComm_t comm) {
    EXPECT_OK(ncclAllReduce(&inputs[rank], outputs[rank].data(), 1, type, op, comm, nullptr));
  }));
  for (const auto& output : outputs) {
    EXPECT_EQ(output[0], expected) << "type " << type << ", op " << op;
    EXPECT_EQ(output[1], T(7));
  }
}

TEST(NcclCalls, EachTypeAndOpMeansWhatItDoesInNccl) {
  expect_reduction<int8_t>(ncclInt8, ncclMin, {-1, 1}, -1);
  expect_reduction<uint8_t>(ncclUint8, ncclMax, {255, 1}, 255);
  expect_reduction<int32_t>(ncclInt32, ncclAvg, {-3, 0}, -1);
  expect_reduction<uint32_t>(ncclUint32, ncclMin, {~0U, 1}, 1);
  expect_reduction<int64_t>(ncclInt64, ncclMax, {-1, 1LL << 40}, 1LL << 40);
  expect_reduction<uint64_t>(ncclUint64, ncclMax, {~0ULL, 1}, ~0ULL);
  expect_reduction<double>(ncclFloat64, ncclProd, {1.5, -3}, -4.5);
  expect_reduction<float>(ncclFloat32, ncclMax, {NAN, 2, 1}, 2);
  expect_reduction<float>(ncclFloat32, ncclMin, {2, 1, NAN}, 1);
  // 60000 twice, and 256 + 1 + 1: neither overflows or rounds on the way.
  expect_reduction<uint16_t>(ncclFloat16, ncclAvg, {0x7b53, 0x7b53}, 0x7b53);
  expect_reduction<uint16_t>(ncclBfloat16, ncclSum, {0x4380, 0x3f80, 0x3f80}, 0x4381);
  // 1 + 2.
  expect_reduction<uint16_t>(ncclFloat16, ncclSum, {0x3c00, 0x4000}, 0x4200);
  expect_reduction<uint8_t>(ncclFloat8e4m3, ncclSum, {0x38, 0x40}, 0x44);
  expect_reduction<uint8_t>(ncclFloat8e5m2, ncclSum, {0x3c, 0x40}, 0x42);
}

// Each of 3 ranks starts with three elements: 10 * rank, and the next two numbers.
void check_collectives(int rank, ncclComm_t comm, bool in_place) {
  Ints in;
  Ints separate;
  Ints& out = in_place ? in : separate;
  const auto reset = [&] { in = separate = {10 * rank, 10 * rank + 1, 10 * rank + 2}; };
  const bool is_root = rank == 1;
  const auto at_root = [&](int* buffer) { return is_root ? buffer : nullptr; };
  const Ints sums = {30, 33, 36};

  reset();
  EXPECT_OK(ncclAllReduce(in.data(), out.data(), 3, ncclInt, ncclSum, comm, nullptr));
  EXPECT_EQ(out, sums);
  reset();
  EXPECT_OK(ncclReduce(in.data(), at_root(out.data()), 3, ncclInt, ncclSum, 1, comm, nullptr));
  EXPECT_EQ(out, is_root ? sums : in);
  reset();
  EXPECT_OK(ncclReduceScatter(in.data(), &out[rank], 1, ncclInt, ncclSum, comm, nullptr));
  EXPECT_EQ(out[rank], sums[rank]);
  reset();
  EXPECT_OK(ncclBroadcast(at_root(in.data()), out.data(), 3, ncclInt, 1, comm, nullptr));
  EXPECT_EQ(out, (Ints{10, 11, 12}));
  reset();
  EXPECT_OK(ncclBcast(out.data(), 3, ncclInt, 2, comm, nullptr));
  EXPECT_EQ(out, (Ints{20, 21, 22}));
  reset();
  EXPECT_OK(ncclAllGather(&in[rank], out.data(), 1, ncclInt, comm, nullptr));
  EXPECT_EQ(out, (Ints{0, 11, 22}));
  reset();
  EXPECT_OK(ncclAlltoAll(in.data(), out.data(), 1, ncclInt, comm, nullptr));
  EXPECT_EQ(out, (Ints{rank, 10 + rank, 20 + rank}));
  reset();
  EXPECT_OK(ncclGather(&in[rank], at_root(out.data()), 1, ncclInt, 1, comm, nullptr));
  EXPECT_EQ(out, is_root ? (Ints{0, 11, 22}) : in);
  reset();
  EXPECT_OK(ncclScatter(at_root(in.data()), &out[rank], 1, ncclInt, 1, comm, nullptr));
  EXPECT_EQ(out[rank], 10 + rank);
  EXPECT_OK(ncclAllReduce(nullptr, nullptr, 0, ncclInt, ncclSum, comm, nullptr));
}

TEST(NcclCalls, CollectivesWorkInPlaceAndOutOfPlace) {
  World(3).on_threads([](int rank, ncclComm_t comm) {
    check_collectives(rank, comm, false);
    check_collectives(rank, comm, true);
  });
}

TEST(NcclCalls, OneThreadDrivesARingInNestedGroups) {
  constexpr int kRanks = 5;
  constexpr size_t kCount = 1 << 19;  // Too long to be sent before its receive.
  const World world(kRanks);
  std::vector<Ints> sent;
  std::vector<Ints> received(kRanks, Ints(kCount, -1));
  Ints ranks(kRanks);
  Ints own(kRanks, -1);
  std::iota(ranks.begin(), ranks.end(), 0);
  for (const int rank : ranks) sent.emplace_back(kCount, rank);
  // A stream is never looked at.
  auto* const stream = reinterpret_cast<cudaStream_t>(0x1234);
  EXPECT_OK(world.in_group([&](int rank, ncclComm_t comm) {
    EXPECT_OK(ncclGroupStart());
    EXPECT_OK(ncclSend(sent[rank].data(), kCount, ncclInt, (rank + 1) % kRanks, comm, stream));
    EXPECT_OK(ncclRecv(received[rank].data(), kCount, ncclInt, (rank + 4) % kRanks, comm, stream));
    EXPECT_OK(ncclRecv(&own[rank], 1, ncclInt, rank, comm, stream));
    EXPECT_OK(ncclSend(&ranks[rank], 1, ncclInt, rank, comm, stream));
    EXPECT_OK(ncclGroupEnd());
    EXPECT_EQ(own[rank], -1);
  }));
  for (const int rank : ranks) EXPECT_TRUE(received[rank] == sent[(rank + 4) % kRanks]);
  EXPECT_EQ(own, ranks);
}

TEST(NcclCalls, PreMulSumReadsAHostScalarAtOnceAndADeviceScalarLate) {
  World(2).on_threads([](int rank, ncclComm_t comm) {
    float scalar = rank == 0 ? 2 : 3;
    ncclRedOp_t early = ncclSum;
    ncclRedOp_t late = ncclSum;
    EXPECT_OK(ncclRedOpCreatePreMulSum(&early, &scalar, ncclFloat, ncclScalarHostImmediate, comm));
    EXPECT_OK(ncclRedOpCreatePreMulSum(&late, &scalar, ncclFloat, ncclScalarDevice, comm));
    std::array<float, 2> values = {10, 10};
    EXPECT_OK(ncclGroupStart());
    EXPECT_OK(ncclAllReduce(&values[0], &values[0], 1, ncclFloat, early, comm, nullptr));
    EXPECT_OK(ncclAllReduce(&values[1], &values[1], 1, ncclFloat, late, comm, nullptr));
    EXPECT_OK(ncclRedOpDestroy(early, comm));
    scalar = 0.25;
    EXPECT_OK(ncclGroupEnd());
    EXPECT_EQ(values[0], 50);
    EXPECT_EQ(values[1], 5);
  });
}

TEST(NcclCalls, AnOpBelongsToOneCommunicatorAndType) {
  const World first(1);
  const World second(1);
  ncclComm_t comm = first.comms[0];
  int value = 3;
  ncclRedOp_t op = ncclSum;
  ncclRedOp_t other = ncclSum;
  const auto residence = ncclScalarHostImmediate;
  EXPECT_OK(ncclRedOpCreatePreMulSum(&op, &value, ncclInt, residence, comm));
  EXPECT_OK(ncclRedOpCreatePreMulSum(&other, &value, ncclInt, residence, second.comms[0]));
  EXPECT_FAILURE(ncclAllReduce(&value, &value, 1, ncclInt, other, comm, nullptr),
                 ncclInvalidArgument, "op of this communicator");
  EXPECT_FAILURE(ncclAllReduce(&value, &value, 1, ncclFloat, op, comm, nullptr),
                 ncclInvalidArgument, "created for i32, but datatype is f32");
  EXPECT_OK(ncclAllReduce(&value, &value, 1, ncclInt, op, comm, nullptr));
  EXPECT_EQ(value, 9);
  EXPECT_OK(ncclRedOpDestroy(op, comm));
  EXPECT_FAILURE(ncclRedOpDestroy(op, comm), ncclInvalidArgument, "op of this communicator");
  EXPECT_FAILURE(ncclRedOpDestroy(ncclSum, comm), ncclInvalidArgument, "built in");
}

TEST(NcclCalls, AllocatedBuffersCanBeRegistered) {
  World(2).on_threads([](int rank, ncclComm_t comm) {
    constexpr size_t kCount = 1 << 16;
    void* memory = nullptr;
    void* handle = nullptr;
    ncclWindow_t window = nullptr;
    ASSERT_EQ(ncclMemAlloc(&memory, 4 * kCount), ncclSuccess);
    EXPECT_OK(ncclCommRegister(comm, memory, 4 * kCount, &handle));
    EXPECT_OK(ncclCommWindowRegister(comm, memory, 4 * kCount, &window, NCCL_WIN_COLL_SYMMETRIC));
    int* const values = static_cast<int*>(memory);
    std::fill_n(values, kCount, rank + 1);
    EXPECT_OK(ncclAllReduce(values, values, kCount, ncclInt, ncclSum, comm, nullptr));
    EXPECT_EQ(std::count(values, values + kCount, 3), kCount);
    EXPECT_OK(ncclCommWindowDeregister(comm, window));
    EXPECT_OK(ncclCommDeregister(comm, handle));
    EXPECT_FAILURE(ncclCommDeregister(comm, handle), ncclInvalidArgument, "no live registration");
    EXPECT_OK(ncclMemFree(memory));
  });
}

TEST(NcclCalls, ASimulatedGroupMovesNothing) {
  const World world(2);
  int value = 1;
  ncclSimInfo_t info = NCCL_SIM_INFO_INITIALIZER;
  info.estimatedTime = 5;
  EXPECT_OK(ncclGroupStart());
  EXPECT_OK(ncclAllReduce(&value, &value, 1, ncclInt, ncclSum, world.comms[0], nullptr));
  EXPECT_OK(ncclGroupSimulateEnd(&info));
  EXPECT_EQ(info.estimatedTime, NCCL_UNDEF_FLOAT);
  EXPECT_EQ(world.sum_places(), (Ints{1, 1}));
}

}  // namespace
}  // namespace rf::nccl_test
