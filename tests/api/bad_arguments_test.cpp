// Bad input gets a status and a message that names the argument, with nothing written.
#include <array>
#include <cstring>
#include <functional>
#include <limits>
#include <thread>
#include <vector>

#include "api/support/expect.hpp"
#include "api/support/ranks.hpp"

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
    return {function, kCount, RF_F32, RF_SUM, function >= kSend ? 1 - rank() : rank()};
  }

  // The functions with buffers that a world of this size can call.
  [[nodiscard]] std::vector<Function> functions() const {
    std::vector<Function> all(kDataCollectives.begin(), kDataCollectives.end());
    if (size() > 1) all.insert(all.end(), {kSend, kRecv});
    return all;
  }

  void expect_refused(const Call& call, const void* from, void* to, const rf_call_options* options,
                      Phrases phrases, Where where = Where::current()) {
    SCOPED_TRACE(describe(call));
    const std::vector<float> before = memory_;
    expect_error(invoke(self_.comm, call, from, to, options), RF_ERROR_INVALID_ARGUMENT, phrases,
                 where);
    EXPECT_TRUE(memory_ == before);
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
    for (const Function function : caller.functions()) {
      const Call call = caller.valid(function);
      if (function != kRecv) caller.expect_refused(call, nullptr, caller.recv(), nullptr, {"send"});
      if (function != kSend) caller.expect_refused(call, caller.send(), nullptr, nullptr, {"recv"});
    }
  });
}

TEST(BadArgument, PartlyOverlappingBuffers) {
  run_callers([](Caller& caller) {
    for (const Function function : kDataCollectives) {
      const Call call = caller.valid(function);
      const auto bytes = [&](size_t blocks) { return static_cast<int>(blocks * kCount * 4); };
      const int last_of_send = bytes(call.send_blocks(caller.rank(), caller.size())) - 1;
      const int last_of_recv = bytes(call.recv_blocks(caller.rank(), caller.size())) - 1;
      for (const int shift : {4, -4, last_of_send, -last_of_recv}) {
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
    caller.expect_refused({kAllGather, kCount}, other_block, caller.send(), nullptr, {"send"});
    caller.expect_refused({kReduceScatter, kCount}, caller.send(), other_block, nullptr, {"recv"});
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
      caller.expect_refused({kBroadcast, 0, RF_F32, RF_SUM, rank}, {"root", value});
      caller.expect_refused(send_to(rank, kCount), {"peer", value});
      caller.expect_refused(recv_from(rank, kCount), {"peer", value});
    }
    caller.expect_refused(send_to(caller.rank(), kCount), {"peer"});
    caller.expect_refused(recv_from(caller.rank(), kCount), {"peer"});
  });
}

TEST(BadArgument, UnknownTypeOrOp) {
  run_callers([](Caller& caller) {
    for (const Function function : caller.functions()) {
      for (const int32_t value : {0, -1, 19, 256 + RF_SUM}) {
        Call call = caller.valid(function);
        call.dtype = value;
        caller.expect_refused(call, {"dtype"});
        if (call.reduces()) caller.expect_refused({function, kCount, RF_F32, value}, {"op"});
      }
    }
  });
}

TEST(BadArgument, OpThatTheTypeLacks) {
  run_callers([](Caller& caller) {
    for (rf_dtype dtype = RF_I8; dtype <= RF_BYTE; ++dtype) {
      for (rf_op op = RF_SUM; op <= RF_LXOR; ++op) {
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
    for (const Function function : caller.functions()) {
      Call call = caller.valid(function);
      // The second wraps round to 4 bytes.
      for (const size_t count : {kMax, (kMax / 4) + 2}) {
        call.count = count;
        caller.expect_refused(call, {"count"});
      }
    }
  });
  run_ranks(8, [](Rank& self) {
    Caller caller(self);
    // One block has a valid size, but eight wrap round to 8 bytes.
    for (const Function function : {kReduceScatter, kAllGather, kAllToAll}) {
      caller.expect_refused({function, (kMax / 8) + 2, RF_U8}, {"count"});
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

TEST(BadArgument, CallOptions) {
  run_callers([](Caller& caller) {
    std::vector<Function> functions = caller.functions();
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
  for (int function = kAllReduce; function <= kRecv; ++function) {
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
