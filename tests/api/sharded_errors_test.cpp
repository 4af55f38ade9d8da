// What calls on sharded tables refuse, what they send, and how they fail.
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <fstream>
#include <sstream>

#include "api/support/effort.hpp"
#include "api/support/process_state.hpp"
#include "api/support/processes_only.hpp"
#include "api/support/sharded.hpp"

namespace rf::test {
namespace {

using Floats = std::vector<float>;

using Sharded = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Sharded);
using ShardedProcesses = EitherLauncher;
RUN_WITH_PROCESSES_ONLY(ShardedProcesses);

// Equal blocks of f32, in which each element starts as the number of its row.
struct Numbered {
  explicit Numbered(const Rank& self, int64_t local_rows = 4, int64_t row_width = 2,
                    bool is_shared = false)
      : table(make_table(self.comm, local_rows)),
        width(row_width),
        memory(local_rows * width * sizeof(float), is_shared),
        cells(reinterpret_cast<float*>(memory.bytes().data()), local_rows * width),
        shard(cells.data(), RF_F32, {local_rows, width}) {
    for (int64_t row = 0; row < local_rows; ++row) {
      std::fill_n(&cells[row * width], width, static_cast<float>((self.rank * local_rows) + row));
    }
  }

  rf_status gather(const Sizes& indices, const rf_tensor_options* options = nullptr) {
    out.assign(indices.size() * width, -1);
    return rf_sharded_gather(table.get(), shard, Argument(indices),
                             Argument(out.data(), RF_F32, {std::ssize(indices), width}), options);
  }

  // Of ones.
  rf_status scatter(const Sizes& indices, rf_reduction reduction = RF_REDUCE_ADD,
                    const rf_tensor_options* options = nullptr) const {
    const float one = 1;
    return rf_sharded_scatter(table.get(), shard, Argument(indices),
                              Argument(&one, RF_F32, {std::ssize(indices), width}, {0, 0}),
                              reduction, options);
  }

  // All rows are their numbers plus that much.
  void expect_rows(float added = 0) {
    const Sizes all = all_rows();
    expect_ok(gather(all));
    Floats expected;
    for (const int64_t row : all) expected.insert(expected.end(), width, row + added);
    EXPECT_TRUE(out == expected);
  }

  [[nodiscard]] Sizes all_rows() const {
    Sizes all(rf_sharded_table_rows(table.get()));
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  Table table;
  int64_t width;
  Memory memory;
  std::span<float> cells;
  Argument shard;
  Floats out;
};

rf_tensor_options options_with(int32_t rf_tensor_options::* field, int32_t value) {
  rf_tensor_options options{};
  options.struct_size = sizeof options;
  options.*field = value;
  return options;
}

void expect_culprits(const std::vector<int>& ranks) {
  rf_error_info info{};
  expect_ok(rf_get_last_error(&info));
  EXPECT_EQ(std::vector(info.ranks, info.ranks + info.rank_count), ranks);
}

TEST_P(Sharded, BadIndexIsAnErrorOnAllRanksAndChangesNothing) {
  run_ranks(4, [](Rank& self) {
    Numbered table(self);
    const Sizes indices{0, 5, self.rank == 1 ? 16 : 15, self.rank == 3 ? -1 : 9};
    for (const bool gathers : {true, false}) {
      expect_error(gathers ? table.gather(indices) : table.scatter(indices), RF_ERROR_OUT_OF_RANGE,
                   {"rank 1: indices[2] is 16, which is outside [0, 16)", "rank 3"});
      expect_culprits({1, 3});
    }
    const rf_tensor_options negative = options_with(&rf_tensor_options::negative_indices, 1);
    expect_error(table.scatter({self.rank == 2 ? -17 : -16}, RF_REDUCE_NONE, &negative),
                 RF_ERROR_OUT_OF_RANGE, {"rank 2: indices[0] is -17", "[-16, 16)"});
    table.expect_rows();
    expect_usable(self.comm);
  });
}

TEST_P(Sharded, BadArgumentIsAnErrorOnAllRanksAndChangesNothing) {
  run_ranks(3, [](Rank& self) {
    Numbered table(self);
    const Sizes indices{1, 11};
    const Floats values(8, 1);
    const Argument list(indices);
    const Argument src(values.data(), RF_F32, {2, 2});
    const auto expect_refusal = [&](const char* phrase, const rf_tensor* shard,
                                    const rf_tensor* index, const rf_tensor* rows,
                                    rf_reduction reduction = RF_REDUCE_ADD,
                                    const rf_tensor_options& options = {}) {
      expect_error(self.rank == 1 ? rf_sharded_scatter(table.table.get(), shard, index, rows,
                                                       reduction, &options)
                                  : table.scatter(indices),
                   RF_ERROR_INVALID_ARGUMENT, {"rank 1", phrase});
      expect_culprits({1});
    };
    float* const cells = table.cells.data();
    expect_refusal("shard is NULL", nullptr, list, src);
    expect_refusal("this rank's 4 rows", Argument(cells, RF_F32, {3, 2}), list, src);
    expect_refusal("shard.shape is []", Argument(cells, RF_F32, {}), list, src);
    expect_refusal("overlaps itself", Argument(cells, RF_F32, {4, 2}, {1, 1}), list, src);
    expect_refusal("indices.dtype is f32", table.shard, Argument(values.data(), RF_F32, {2}), src);
    expect_refusal("the data of indices is NULL", table.shard, Argument(nullptr, RF_I64, {2}), src);
    expect_refusal("it must be [2, 2]", table.shard, list, Argument(values.data(), RF_F32, {2, 3}));
    expect_refusal("src.dtype is i32", table.shard, list, Argument(values.data(), RF_I32, {2, 2}));
    expect_refusal("shard overlaps src", table.shard, list, Argument(cells, RF_F32, {2, 2}));
    expect_refusal("reduction is 9", table.shard, list, src, 9);
    expect_refusal("options.out_of_range is 7", table.shard, list, src, RF_REDUCE_ADD,
                   options_with(&rf_tensor_options::out_of_range, 7));
    expect_error(rf_sharded_gather(table.table.get(), table.shard, list,
                                   Argument(cells, RF_F32, {2, 2}), nullptr),
                 RF_ERROR_INVALID_ARGUMENT, {"rank 0: out overlaps shard", "ranks 1, 2"});
    constexpr int64_t kTooMany = int64_t{1} << 31;
    expect_error(rf_sharded_scatter(table.table.get(), table.shard,
                                    Argument(indices.data(), RF_I64, {kTooMany}, {0}),
                                    Argument(values.data(), RF_F32, {kTooMany, 2}, {0, 1}),
                                    RF_REDUCE_ADD, nullptr),
                 RF_ERROR_UNSUPPORTED, {"fewer than 2^31"});
    table.expect_rows();
  });
}

TEST_P(Sharded, BadCreationIsAnErrorOnAllRanks) {
  run_ranks(3, [](Rank& self) {
    const auto expect_refusal = [&](const char* phrase, int64_t rows, rf_sharding sharding,
                                    bool has_out = true) {
      const rf_sharded_table_options options{sizeof options, sharding, 0};
      rf_sharded_table* table = nullptr;
      expect_error(rf_sharded_table_create(self.comm, rows, &options, has_out ? &table : nullptr),
                   RF_ERROR_INVALID_ARGUMENT, {phrase});
      EXPECT_EQ(table, nullptr);
    };
    const bool errs = self.rank == 2;
    expect_refusal("rank 2: local_rows is -1", errs ? -1 : 3, RF_SHARD_BLOCKS);
    expect_refusal("rank 2: options.sharding is 2", 3, errs ? 2 : RF_SHARD_BLOCKS);
    expect_refusal("rank 2: out_table is NULL", 3, RF_SHARD_BLOCKS, !errs);
    expect_refusal("2^60 rows or more", int64_t{1} << 59, RF_SHARD_BLOCKS);
    expect_refusal("rank 0: local_rows is 3, but a cyclic table of 10 rows gives it 4",
                   errs ? 4 : 3, RF_SHARD_CYCLIC);
    expect_culprits({0, 2});

    const Table table = make_table(self.comm, 3);
    int rank = 0;
    int64_t row = 0;
    expect_error(rf_sharded_table_locate(table.get(), 9, &rank, &row), RF_ERROR_OUT_OF_RANGE,
                 {"row is 9", "[0, 9)"});
    expect_error(rf_sharded_gather(nullptr, nullptr, nullptr, nullptr, nullptr),
                 RF_ERROR_INVALID_ARGUMENT, {"table is NULL"});
    EXPECT_EQ(rf_sharded_table_rows(nullptr), -1);
  });
}

TEST_P(Sharded, RanksThatDisagreeAreToldHow) {
  using Dissent = std::function<rf_status(Rank&, Numbered&)>;
  const auto expect_mismatch = [](const char* phrase, const Dissent& dissent) {
    run_ranks(3, [&](Rank& self) {
      const Numbered table(self);
      Numbered other(self);
      expect_error(self.rank == 1 ? dissent(self, other) : other.scatter({1, 5}), RF_ERROR_MISMATCH,
                   {"call 3", "rank 1", phrase});
      EXPECT_EQ(other.cells[2], static_cast<float>((4 * self.rank) + 1));
      expect_ended(self.comm, RF_ERROR_MISMATCH);
      EXPECT_THAT(failure_of(self.comm).ranks, testing::Contains(1));
    });
  };
  const auto scatter_as = [](rf_dtype dtype, const Sizes& row) -> Dissent {
    return [=](Rank&, Numbered& table) {
      return rf_sharded_scatter(
          table.table.get(), Argument(table.cells.data(), dtype, {4, row[0], row[1]}),
          Argument(Sizes{}), Argument(nullptr, dtype, {0, row[0], row[1]}), RF_REDUCE_ADD, nullptr);
    };
  };
  expect_mismatch(
      "ranks 0, 2 called sharded_scatter(table of call 2, rows of [2] f32, add), rank 1 called "
      "sharded_gather(table of call 2, rows of [2] f32)",
      [](Rank&, Numbered& table) { return table.gather({1}); });
  expect_mismatch("max", [](Rank&, Numbered& table) { return table.scatter({1}, RF_REDUCE_MAX); });
  expect_mismatch("add, relaxed", [](Rank&, Numbered& table) {
    const rf_tensor_options relaxed = options_with(&rf_tensor_options::relaxed, 1);
    return table.scatter({1}, RF_REDUCE_ADD, &relaxed);
  });
  expect_mismatch("rows of [1, 2] f32", scatter_as(RF_F32, {1, 2}));
  expect_mismatch("rows of [2, 1] i32", scatter_as(RF_I32, {2, 1}));
  expect_mismatch("sharded_table_create(blocks)", [](Rank& self, Numbered&) {
    rf_sharded_table* table = nullptr;
    return rf_sharded_table_create(self.comm, 1, nullptr, &table);
  });
  expect_mismatch("sharded_table()",
                  [](Rank& self, Numbered&) { return rf_barrier(self.comm, nullptr); });
  run_ranks(3, [](Rank& self) {
    Numbered first(self);
    Numbered second(self);
    expect_error((self.rank == 0 ? first : second).gather({1}), RF_ERROR_MISMATCH,
                 {"table of call 1", "table of call 2"});
    expect_ended_by(self.comm, RF_ERROR_MISMATCH, {0});
  });
}

TEST_P(Sharded, CallsInAGroupAreRefused) {
  run_ranks(2, [](Rank& self) {
    Numbered table(self);
    expect_ok(rf_group_start());
    expect_error(table.scatter({1}), RF_ERROR_INVALID_ARGUMENT, {"group"});
    rf_group_end(nullptr);
    table.expect_rows();
    // The refused call keeps its number.
    if (self.rank == 0) {
      expect_ok(rf_group_start());
      expect_error(table.gather({1}), RF_ERROR_INVALID_ARGUMENT, {"group"});
      rf_group_end(nullptr);
    }
    expect_error(table.gather({1}), RF_ERROR_MISMATCH, {"rank 0", "refused"});
  });
}

TEST_P(Sharded, RowsBeyondThirtyTwoBitsAreFound) {
  constexpr int64_t kLocalRows = (int64_t{1} << 40) + 1;
  run_ranks(3, [](Rank& self) {
    for (const rf_sharding sharding : {RF_SHARD_BLOCKS, RF_SHARD_CYCLIC}) {
      const Table table = make_table(self.comm, kLocalRows, sharding);
      const Sizes indices{kLocalRows - 1, kLocalRows, 2 * kLocalRows, (3 * kLocalRows) - 1};
      std::vector<int> owners(4);
      expect_ok(rf_sharded_gather(table.get(), Argument(&self.rank, RF_I32, {kLocalRows}, {0}),
                                  Argument(indices), Argument(owners.data(), RF_I32, {4}),
                                  nullptr));
      EXPECT_EQ(owners,
                (sharding == RF_SHARD_BLOCKS ? std::vector{0, 1, 2, 2} : std::vector{1, 2, 1, 2}));
    }
  });
}

// What rank 0 moves in all_to_all_v, when both ranks make the call.
size_t traffic_of(const std::function<rf_status(Numbered&)>& call, const char* protocol = "simple",
                  bool is_shared = false) {
  const ScopedVariable variable("RANKFOLD_STATS", "1");
  testing::internal::CaptureStderr();
  run_ranks(2, with_settings(nullptr, protocol), [&](Rank& self) {
    Numbered table(self, 4, 64, is_shared);
    expect_ok(call(table));
  });
  const std::string text = testing::internal::GetCapturedStderr();
  const size_t start = text.find("rank 0: statistics");
  EXPECT_NE(start, std::string::npos);
  std::istringstream row(text.substr(std::min(text.find("all_to_all_v", start), text.size())));
  std::string name;
  size_t calls = 0;
  size_t bytes = 0;
  row >> name >> calls >> bytes;
  return bytes;
}

TEST_P(Sharded, EachDistinctRowTravelsOnceAndOwnRowsNever) {
  // Each rank names three rows of the other's, and three of its own, a hundred times each.
  Sizes indices;
  for (int turn = 0; turn < 100; ++turn) indices.insert(indices.end(), {0, 4, 1, 6, 3, 7});
  constexpr size_t kOnce = 3 * (sizeof(int64_t) + (64 * sizeof(float)));
  EXPECT_EQ(traffic_of([&](Numbered& table) { return table.gather(indices); }), kOnce);
  for (const rf_reduction reduction : {RF_REDUCE_NONE, RF_REDUCE_MIN, RF_REDUCE_MAX}) {
    EXPECT_EQ(traffic_of([&](Numbered& table) { return table.scatter(indices, reduction); }),
              kOnce);
  }
  EXPECT_EQ(traffic_of([&](Numbered& table) {
              const int32_t one = 1;
              return rf_sharded_scatter(
                  table.table.get(), Argument(table.cells.data(), RF_I32, {4, 64}),
                  Argument(indices), Argument(&one, RF_I32, {600, 64}, {0, 0}), RF_REDUCE_ADD,
                  nullptr);
            }),
            kOnce);
  EXPECT_EQ(traffic_of([&](Numbered& table) { return table.scatter(indices); }), 100 * kOnce);
  const rf_tensor_options relaxed = options_with(&rf_tensor_options::relaxed, 1);
  // The statistics count the whole buffer, which here has the combined own rows too.
  EXPECT_EQ(
      traffic_of([&](Numbered& table) { return table.scatter(indices, RF_REDUCE_ADD, &relaxed); }),
      2 * kOnce);
}

TEST_P(Sharded, RanksOfOneHostReadLargePacksAndSharedShardsInPlace) {
  if (wiring().uses_network()) GTEST_SKIP() << "ranks are on different hosts";
  Sizes indices(1000, 0);
  indices.resize(2000, 4);
  EXPECT_EQ(traffic_of([&](Numbered& table) { return table.scatter(indices); }, "auto"),
            1000 * sizeof(int64_t));
  EXPECT_EQ(traffic_of([&](Numbered& table) { return table.gather(indices); }, "auto", true), 0);
}

TEST_P(Sharded, OneHandleServesLargeAndSmallCallsInTurn) {
  run_ranks(2, [](Rank& self) {
    Numbered table(self, 600, 512);
    table.expect_rows();
    // Enough for the memory of the large call to be given back.
    for (int call = 0; call < 80; ++call) expect_ok(table.gather({call, 1199 - call}));
    expect_ok(table.scatter(table.all_rows()));
    table.expect_rows(2);
  });
}

TEST_P(ShardedProcesses, RankThatCannotMapItsPeersGetsTheRowsSent) {
  for (const bool is_shared : {false, true}) {
    run_ranks(3, [&](Rank& self) {
      Numbered table(self, 100, 256, is_shared);
      Numbered other(self, 100, 256, is_shared);
      if (self.rank == 1 && !wiring().uses_network()) forbid_system_call(SYS_openat);
      table.expect_rows();
      expect_ok(other.scatter(other.all_rows()));
      other.expect_rows(3);
    });
  }
}

TEST_P(ShardedProcesses, RankWithoutMemoryForWhatItIsSentFailsTheCallOnAll) {
  if (kSanitized) GTEST_SKIP() << "sanitizers need their address space";
  run_ranks(2, [](Rank& self) {
    Numbered table(self, 4, 1024);
    table.expect_rows();
    rlimit old{};
    getrlimit(RLIMIT_AS, &old);
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit tight{(pages * getpagesize()) + (8U << 20U), old.rlim_max};
    if (self.rank == 1) setrlimit(RLIMIT_AS, &tight);
    const rf_status status = table.scatter(Sizes(self.rank == 0 ? 20000 : 1, 5));
    setrlimit(RLIMIT_AS, &old);
    expect_error(status, RF_ERROR_SYSTEM, {"rank 1: cannot allocate"});
    expect_culprits({1});
    table.expect_rows();
  });
}

TEST_P(ShardedProcesses, LostRankIsNamed) {
  run_ranks(3, [](Rank& self) {
    Numbered table(self, 100, 256);
    table.expect_rows();
    self.meet();
    if (self.rank == 2) self.exit_without_destroying();
    expect_error(table.gather({1, 250}), RF_ERROR_PEER_LOST, {"rank 2"});
  });
}

}  // namespace
}  // namespace rf::test
