// Bad input gets a status and a message that names the argument, with nothing written.
#include <gmock/gmock.h>

#include <array>
#include <cstring>
#include <functional>
#include <limits>
#include <thread>
#include <utility>
#include <vector>

#include "api/support/expect.hpp"
#include "api/support/ranks.hpp"
#include "api/support/request.hpp"

namespace rf::test {
namespace {

constexpr size_t kCount = 8;

// A rank that makes bad calls into memory that none of them may change.
class Caller {
 public:
  explicit Caller(const Rank& self) : self_(self) {
    for (size_t i = 0; i < memory_.size(); ++i) memory_[i] = static_cast<float>(i) + 1;
  }

  [[nodiscard]] float* send() { return &memory_[100]; }
  [[nodiscard]] float* recv() { return &memory_[200]; }
  [[nodiscard]] int size() const { return self_.size; }
  [[nodiscard]] int rank() const { return self_.rank; }

  // A valid call in which this rank needs every buffer that the function has.
  [[nodiscard]] Call valid(Function function) const {
    if (function == kSendRecv) return send_recv(rank(), rank(), kCount);
    return {function, kCount, RF_F32, RF_SUM, function >= kSend ? size() - 1 - rank() : rank()};
  }

  [[nodiscard]] rf_comm* comm() const { return self_.comm; }

  // The functions with buffers.
  [[nodiscard]] static std::vector<Function> functions() {
    std::vector<Function> all(kDataCollectives.begin(), kDataCollectives.end());
    all.insert(all.end(), {kSend, kRecv, kSendRecv});
    return all;
  }

  // Rank 0 of an exclusive scan has no recv to get wrong. This keeps its calls in step.
  [[nodiscard]] bool skips_recv(const Call& call) {
    if (call.function != kExclusiveScan || rank() != 0) return false;
    expect_refused(call, nullptr, nullptr, nullptr, {"send"});
    return true;
  }

  // For a call that the harness cannot make.
  void expect_refused(rf_status status, Phrases phrases, Where where = Where::current()) {
    expect_error(status, RF_ERROR_INVALID_ARGUMENT, phrases, where);
    EXPECT_TRUE(memory_ == Caller(self_).memory_);
  }

  void expect_refused(const Call& call, const void* from, void* to, const rf_call_options* options,
                      Phrases phrases, Where where = Where::current()) {
    SCOPED_TRACE(describe(call));
    expect_refused(invoke(self_.comm, call, from, to, options), phrases, where);
  }
  void expect_refused(const Call& call, Phrases phrases, const rf_call_options* options = nullptr,
                      Where where = Where::current()) {
    expect_refused(call, send(), recv(), options, phrases, where);
  }

 private:
  const Rank& self_;
  std::vector<float> memory_ = std::vector<float>(300);
};

// All ranks are refused together, so the communicator must still work afterwards.
void run_callers(const std::function<void(Caller&)>& body) {
  for (const int size : {1, 2}) {
    run_ranks(size, [&](Rank& self) {
      Caller caller(self);
      body(caller);
      expect_usable(self.comm);
      expect_ok(rf_comm_finalize(self.comm));
    });
  }
}

TEST(BadArgument, NullBuffer) {
  run_callers([](Caller& caller) {
    for (const Function function : Caller::functions()) {
      const Call call = caller.valid(function);
      if (function != kRecv) caller.expect_refused(call, nullptr, caller.recv(), nullptr, {"send"});
      if (function == kSend || caller.skips_recv(call)) continue;
      caller.expect_refused(call, caller.send(), nullptr, nullptr, {"recv"});
    }
  });
}

TEST(BadArgument, PartlyOverlappingBuffers) {
  run_callers([](Caller& caller) {
    for (const Function function : Caller::functions()) {
      if (function == kSend || function == kRecv) continue;
      const Call call = caller.valid(function);
      const auto bytes = [&](size_t blocks) { return static_cast<int>(blocks * kCount * 4); };
      const int last_of_send = bytes(call.send_blocks(caller.rank(), caller.size())) - 1;
      const int last_of_recv = bytes(call.recv_blocks(caller.rank(), caller.size())) - 1;
      for (const int shift : {4, -4, last_of_send, -last_of_recv}) {
        if (caller.skips_recv(call)) continue;
        caller.expect_refused(call, caller.send(), reinterpret_cast<char*>(caller.send()) + shift,
                              nullptr, {"send", "recv"});
      }
    }
  });
}

TEST(BadArgument, InPlaceAtAnotherRanksBlock) {
  run_ranks(3, [](Rank& self) {
    Caller caller(self);
    float* other_block = caller.send() + (kCount * (self.rank == 1 ? 2 : 1));
    for (const Function function : {kAllGather, kAllGatherV, kGather, kGatherV}) {
      caller.expect_refused(caller.valid(function), other_block, caller.send(), nullptr, {"send"});
    }
    for (const Function function : {kReduceScatter, kReduceScatterV, kScatter, kScatterV}) {
      caller.expect_refused(caller.valid(function), caller.send(), other_block, nullptr, {"recv"});
    }
    caller.expect_refused(caller.valid(kSendRecv), caller.send(), caller.send(), nullptr, {"recv"});
  });
}

TEST(GoodArgument, BuffersMayTouch) {
  run_ranks(2, [](Rank& self) {
    std::array<int32_t, 4> data = {1, 2, 0, 0};
    expect_ok(rf_all_reduce(self.comm, data.data(), &data[2], 2, RF_I32, RF_SUM, nullptr));
    expect_ok(rf_all_reduce(self.comm, &data[2], data.data(), 2, RF_I32, RF_SUM, nullptr));
    EXPECT_TRUE((data == std::array{4, 8, 2, 4}));
  });
}

TEST(BadArgument, RootOrPeerOutOfRange) {
  run_callers([](Caller& caller) {
    for (const int rank : {-1, caller.size(), std::numeric_limits<int>::max()}) {
      const std::string value = std::to_string(rank);
      caller.expect_refused({kReduce, kCount, RF_F32, RF_SUM, rank}, {"root", value});
      for (const Function function : {kBroadcast, kGather, kGatherV, kScatter, kScatterV}) {
        caller.expect_refused({function, 0, RF_F32, RF_SUM, rank}, {"root", value});
      }
      caller.expect_refused(send_to(rank, kCount), {"peer", value});
      caller.expect_refused(recv_from(rank, kCount), {"peer", value});
    }
    caller.expect_refused(recv_from(caller.rank(), kCount), {"itself"});
    for (const int rank : {-2, caller.size()}) {
      caller.expect_refused(send_recv(rank, 0, kCount), {"target", std::to_string(rank)});
      caller.expect_refused(send_recv(0, rank, kCount), {"source", std::to_string(rank)});
    }
  });
}

TEST(BadArgument, UnknownTypeOrOp) {
  run_callers([](Caller& caller) {
    for (const Function function : Caller::functions()) {
      for (const int32_t value : {0, -1, kLastDtype + 1, 256 + RF_SUM}) {
        Call call = caller.valid(function);
        call.dtype = value;
        caller.expect_refused(call, {function == kAllToAllW ? "send_dtypes" : "dtype"});
        if (call.reduces()) caller.expect_refused({function, kCount, RF_F32, value}, {"op"});
      }
    }
  });
}

TEST(BadArgument, OpThatTheTypeLacks) {
  run_callers([](Caller& caller) {
    for (rf_dtype dtype = RF_I8; dtype <= kLastDtype; ++dtype) {
      for (rf_op op = RF_SUM; op <= RF_MAXLOC; ++op) {
        if (has_op(dtype, op)) continue;
        for (const Function function : kReductions) {
          caller.expect_refused({function, 1, dtype, op}, {rf_op_name(op), rf_dtype_name(dtype)});
        }
      }
    }
  });
}

TEST(BadArgument, ByteCountOverflows) {
  constexpr size_t kMax = std::numeric_limits<size_t>::max();
  run_callers([](Caller& caller) {
    for (const Function function : Caller::functions()) {
      Call call = caller.valid(function);
      // The second wraps round to 4 bytes.
      for (const size_t count : {kMax, (kMax / 4) + 2}) {
        call.count = count;
        caller.expect_refused(call, {});
        EXPECT_THAT(rf_last_error(), testing::HasSubstr("count"));
      }
    }
  });
  run_ranks(8, [](Rank& self) {
    Caller caller(self);
    // One block has a valid size, but eight wrap round to 8 bytes.
    for (const Function function : kDataCollectives) {
      const Call call{function, (kMax / 8) + 2, RF_U8, RF_SUM, self.rank};
      if (!call.splits_send() && !call.splits_recv()) continue;
      caller.expect_refused(call, {});
      EXPECT_THAT(rf_last_error(), testing::HasSubstr("count"));
    }
  });
}

TEST(BadArgument, Scale) {
  run_callers([](Caller& caller) {
    const std::array<double, 2> scale = {2, 2};
    rf_call_options options{};
    options.struct_size = sizeof options;
    for (const Function function : kReductions) {
      options.scale = nullptr;
      options.scale_dtype = 0;
      caller.expect_refused({function, kCount, RF_F32, RF_PREMUL_SUM}, {"scale"});
      caller.expect_refused({function, kCount, RF_F32, RF_PREMUL_SUM}, {"scale"}, &options);
      options.scale = scale.data();
      caller.expect_refused({function, kCount, RF_F32, RF_SUM}, {"scale"}, &options);
      for (const rf_dtype dtype : std::array<rf_dtype, 3>{RF_COMPLEX64, RF_BYTE, 99}) {
        options.scale_dtype = dtype;
        caller.expect_refused({function, kCount, RF_F32, RF_PREMUL_SUM}, {"scale_dtype"}, &options);
      }
      options.scale_dtype = RF_F64;
      caller.expect_refused({function, kCount, RF_I32, RF_PREMUL_SUM}, {"scale_dtype"}, &options);
    }
  });
}

TEST(BadArgument, UserOp) {
  run_callers([](Caller& caller) {
    for (const Function function : kReductions) {
      const Call user{function, 1, RF_BYTE, RF_USER};
      rf_call_options options{};
      options.struct_size = sizeof options;
      caller.expect_refused(user, {"user_function"});
      options.user_element_size = 4;
      caller.expect_refused({function, 1}, {"user_element_size"}, &options);
      options.user_function = mix_elements;
      caller.expect_refused({function, 1, RF_F64, RF_USER}, {"user_element_size"}, &options);
      options.user_element_size = RF_MAX_USER_ELEMENT_SIZE + 1;
      caller.expect_refused(user, {"user_element_size"}, &options);
      options.user_element_size = 0;
      caller.expect_refused({function, 1}, {"user_function"}, &options);
    }
  });
}

TEST(BadArgument, ArraysOfAnUnevenCall) {
  run_ranks(2, [](Rank& self) {
    Caller caller(self);
    using Array = std::array<size_t, 2>;
    const Array twos = {2, 2};
    const std::array<rf_dtype, 2> types = {RF_F32, RF_F32};
    const auto exchange = [&](const size_t* send_counts, const size_t* send_offsets,
                              const size_t* recv_counts, const size_t* recv_offsets, float* recv) {
      return rf_all_to_all_v(self.comm, caller.send(), send_counts, send_offsets, recv, recv_counts,
                             recv_offsets, RF_F32, nullptr);
    };
    float* send = caller.send();
    float* recv = caller.recv();
    const size_t* counts = twos.data();
    caller.expect_refused(exchange(nullptr, nullptr, counts, nullptr, recv), {"send_counts"});
    caller.expect_refused(exchange(counts, nullptr, nullptr, nullptr, recv), {"recv_counts"});
    for (const Array& offsets : {Array{0, 1}, Array{3, 2}, Array{4, 4}}) {
      caller.expect_refused(exchange(counts, nullptr, counts, offsets.data(), recv), {"overlap"});
      caller.expect_refused(
          rf_all_gather_v(self.comm, send, 2, recv, counts, offsets.data(), RF_F32, nullptr),
          {"overlap"});
    }
    // In bytes these wrap round to 0, or reach past the end of memory.
    for (const Array& offsets : {Array{2, size_t{1} << 62U}, Array{0, SIZE_MAX}}) {
      caller.expect_refused(exchange(counts, offsets.data(), counts, nullptr, recv),
                            {"send_offsets"});
      caller.expect_refused(exchange(counts, nullptr, counts, offsets.data(), recv),
                            {"recv_offsets"});
    }
    const Array threes = {3, 3};
    caller.expect_refused(exchange(counts, nullptr, threes.data(), nullptr, recv),
                          {"itself", "count=2", "count=3"});
    const Array swapped = {2, 0};
    caller.expect_refused(exchange(counts, nullptr, counts, swapped.data(), send),
                          {"send", "recv"});

    caller.expect_refused(
        rf_all_gather_v(self.comm, send, 2, recv, nullptr, nullptr, RF_F32, nullptr),
        {"recv_counts"});
    caller.expect_refused(
        rf_gather_v(self.comm, send, 2, recv, nullptr, nullptr, RF_F32, self.rank, nullptr),
        {"recv_counts"});
    caller.expect_refused(
        rf_scatter_v(self.comm, send, nullptr, nullptr, recv, 2, RF_F32, self.rank, nullptr),
        {"send_counts"});
    caller.expect_refused(
        rf_reduce_scatter_v(self.comm, send, recv, nullptr, RF_F32, RF_SUM, nullptr), {"counts"});
    caller.expect_refused(rf_all_to_all_w(self.comm, send, counts, nullptr, nullptr, recv, counts,
                                          nullptr, types.data(), nullptr),
                          {"send_dtypes"});
    caller.expect_refused(rf_all_to_all_w(self.comm, send, counts, nullptr, types.data(), recv,
                                          counts, nullptr, nullptr, nullptr),
                          {"recv_dtypes"});
    expect_usable(self.comm);
  });
}

TEST(GoodArgument, BlocksOfSendAndRecvMayInterleave) {
  run_ranks(2, [](Rank& self) {
    const std::array<size_t, 2> counts = {1, 1};
    const std::array<size_t, 2> even = {0, 2};
    const std::array<size_t, 2> odd = {1, 3};
    std::array data = {10 + self.rank, 0, 20 + self.rank, 0};
    expect_ok(rf_all_to_all_v(self.comm, data.data(), counts.data(), even.data(), data.data(),
                              counts.data(), odd.data(), RF_I32, nullptr));
    const int tens = 10 * (self.rank + 1);
    EXPECT_EQ(data, (std::array{10 + self.rank, tens, 20 + self.rank, tens + 1}));
  });
}

TEST(BadArgument, Pairs) {
  run_ranks(3, [](Rank& self) {
    Caller caller(self);
    const auto permute = [&](const rf_rank_pair* pairs, size_t count) {
      return rf_permute(self.comm, caller.send(), caller.recv(), kCount, RF_F32, pairs, count,
                        nullptr);
    };
    caller.expect_refused(permute(nullptr, 1), {"pairs"});
    const std::array<std::pair<rf_rank_pair, const char*>, 6> cases = {{{{-1, 2}, "source"},
                                                                        {{3, 2}, "source"},
                                                                        {{0, 2}, "source"},
                                                                        {{2, -1}, "target"},
                                                                        {{2, 3}, "target"},
                                                                        {{2, 1}, "target"}}};
    for (const auto& [pair, word] : cases) {
      const std::array pairs = {rf_rank_pair{0, 1}, pair};
      caller.expect_refused(permute(pairs.data(), pairs.size()), {word});
    }
    expect_usable(self.comm);
  });
}

TEST(BadArgument, RequestsAndGroups) {
  constexpr rf_status kInvalid = RF_ERROR_INVALID_ARGUMENT;
  int done = 0;
  expect_error(rf_request_test(nullptr, &done), kInvalid, {"request"});
  expect_error(rf_request_wait(nullptr), kInvalid, {"request"});
  expect_error(rf_request_start(nullptr), kInvalid, {"request"});
  rf_request_destroy(nullptr);
  expect_error(rf_group_end(nullptr), kInvalid, {"no open group"});

  run_callers([](Caller& caller) {
    Trial trial(caller.comm(), {kAllReduce, kCount});
    const Request request = start(trial);
    expect_error(rf_request_test(request.get(), nullptr), kInvalid, {"out_done"});
    expect_ends_correctly(request, trial);

    rf_request* handle = nullptr;
    rf_group_options options{};
    options.struct_size = sizeof options;
    options.out_request = &handle;
    expect_ok(rf_group_start());
    expect_ok(rf_group_start());
    expect_error(rf_group_end(&options), kInvalid, {"outermost"});
    EXPECT_EQ(handle, nullptr);
    expect_ok(rf_group_end(nullptr));
    expect_error(rf_group_end(nullptr), kInvalid, {"no open group"});
  });
}

TEST(BadArgument, CallOptions) {
  run_callers([](Caller& caller) {
    std::vector<Function> functions = Caller::functions();
    functions.push_back(kBarrier);
    for (const Function function : functions) {
      const Call call = caller.valid(function);
      std::array<rf_call_options, 2> options{};
      options[0].struct_size = sizeof options[0];
      for (const double timeout : {-2.0, std::numeric_limits<double>::quiet_NaN()}) {
        options[0].timeout_seconds = timeout;
        caller.expect_refused(call, {"timeout_seconds"}, options.data());
      }
      options[0].timeout_seconds = 0;
      options[0].reserved = 1;
      caller.expect_refused(call, {"reserved"}, options.data());
      options[0].reserved = 0;
      options[0].tag = call.is_message() ? -1 : 1;
      caller.expect_refused(call, {"tag"}, options.data());
      options[0].tag = 0;
      options[0].persistent = 1;
      caller.expect_refused(call, {"persistent", "out_request"}, options.data());
      options = {};
      options[0].struct_size = 1;
      caller.expect_refused(call, {"struct_size"}, options.data());
      options[0].struct_size = sizeof options;
      options[1].reserved = 1;
      caller.expect_refused(call, {"options"}, options.data());
    }
  });
}

TEST(GoodArgument, CallOptionsOfThisOrALaterRelease) {
  run_ranks(2, [](Rank& self) {
    std::array<rf_call_options, 2> options{};
    for (const size_t struct_size : {size_t{0}, sizeof options[0], sizeof options}) {
      options[0].struct_size = struct_size;
      expect_ok(rf_barrier(self.comm, options.data()));
    }
  });
}

TEST(BadArgument, NullCommunicator) {
  std::array<float, 2> data{};
  for (int function = kAllReduce; function <= kSendRecv; ++function) {
    expect_error(invoke(nullptr, {static_cast<Function>(function), 1}, data.data(), &data[1]),
                 RF_ERROR_INVALID_ARGUMENT, {"comm"});
  }
  rf_comm* shrunk = nullptr;
  rf_error_info info{};
  expect_error(rf_comm_shrink(nullptr, nullptr, &shrunk), RF_ERROR_INVALID_ARGUMENT, {"comm"});
  expect_error(rf_comm_get_error(nullptr, &info), RF_ERROR_INVALID_ARGUMENT, {"comm"});
  expect_error(rf_comm_finalize(nullptr), RF_ERROR_INVALID_ARGUMENT, {"comm"});
  expect_one_of(rf_comm_abort(nullptr), {RF_ERROR_INVALID_ARGUMENT});
  EXPECT_EQ(rf_comm_rank(nullptr), -1);
  EXPECT_EQ(rf_comm_size(nullptr), -1);
  rf_comm_destroy(nullptr);
}

TEST(BadArgument, NullResult) {
  run_ranks(1, [](Rank& self) {
    constexpr rf_status kInvalid = RF_ERROR_INVALID_ARGUMENT;
    expect_error(rf_get_unique_id(nullptr, nullptr), kInvalid, {"out_id"});
    expect_error(rf_comm_create(&self.id, 0, 1, nullptr, nullptr), kInvalid, {"out_comm"});
    expect_error(rf_comm_create_from_env(nullptr, nullptr), kInvalid, {"out_comm"});
    expect_error(rf_comm_shrink(self.comm, nullptr, nullptr), kInvalid, {"out_comm"});
    expect_error(rf_comm_get_error(self.comm, nullptr), kInvalid, {"out_info"});
  });
}

TEST(BadArgument, CallAfterFinalize) {
  run_ranks(2, [](Rank& self) {
    expect_ok(rf_comm_finalize(self.comm));
    expect_fails(self.comm, {kAllReduce, kCount}, RF_ERROR_INVALID_ARGUMENT);
    expect_fails(self.comm, send_to(1 - self.rank, kCount), RF_ERROR_INVALID_ARGUMENT);
    Trial trial(self.comm, {kBarrier});
    for (const Style style : kStyles) expect_error(run_as(style, trial), RF_ERROR_INVALID_ARGUMENT);
  });
}

TEST(LastError, BelongsToItsThreadAndOutlastsSuccess) {
  expect_error(rf_get_unique_id(nullptr, nullptr), RF_ERROR_INVALID_ARGUMENT);
  const std::string message = rf_last_error();
  std::thread([] {
    EXPECT_STREQ(rf_last_error(), "");
    expect_error(rf_barrier(nullptr, nullptr), RF_ERROR_INVALID_ARGUMENT);
  }).join();
  static_cast<void>(make_id());
  EXPECT_EQ(rf_last_error(), message);
}

}  // namespace
}  // namespace rf::test
