// Random calls on sharded tables, against the one-process kernels on the whole table. Every rank
// draws the whole case from the same seed, and checks its own part.
#include <algorithm>
#include <cstring>
#include <random>

#include "api/support/effort.hpp"
#include "api/support/sharded.hpp"

namespace rf::test {
namespace {

using Bytes = std::vector<uint8_t>;

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}
  uint64_t bits() { return engine_(); }
  int64_t below(int64_t bound) { return static_cast<int64_t>(engine_() % bound); }
  bool one_in(int64_t chances) { return below(chances) == 0; }

 private:
  std::mt19937_64 engine_;
};

Sizes joined(Sizes left, const Sizes& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

// A copy of dense elements, with its dimensions in any order and direction, and gaps between them.
class Strided {
 public:
  Strided(const Bytes& dense, rf_dtype dtype, const Sizes& shape, Dice& dice,
          bool is_shared = false)
      : dtype_(dtype), shape_(shape), strides_(shape.size()), memory_(lay_out(dice), is_shared) {
    write(dense, memory_.bytes().data());
  }

  [[nodiscard]] Argument argument() const {
    return {memory_.bytes().data() + (origin_ * rf_dtype_size(dtype_)), dtype_, shape_, strides_};
  }

  // Whether it has these elements, and untouched gaps.
  [[nodiscard]] bool holds(const Bytes& dense) const {
    Bytes expected(memory_.bytes().size());
    write(dense, expected.data());
    return std::memcmp(expected.data(), memory_.bytes().data(), expected.size()) == 0;
  }

 private:
  size_t lay_out(Dice& dice) {
    Sizes order(shape_.size());
    std::iota(order.rbegin(), order.rend(), 0);
    const bool is_dense = !dice.one_in(count_of(shape_) < 10000 ? 2 : 5);
    if (!is_dense && !order.empty()) std::swap(order[dice.below(std::ssize(order))], order.back());
    int64_t extent = 1;
    for (const int64_t dim : order) {
      const int64_t stride = extent + (!is_dense && dice.one_in(3) ? 1 : 0);
      const int64_t last = std::max<int64_t>(shape_[dim] - 1, 0);
      const bool is_reversed = !is_dense && dice.one_in(4);
      strides_[dim] = is_reversed ? -stride : stride;
      if (is_reversed) origin_ += last * stride;
      extent += last * stride;
    }
    return extent * rf_dtype_size(dtype_);
  }

  void write(const Bytes& dense, uint8_t* memory) const {
    std::memset(memory, 0xA5, memory_.bytes().size());
    const uint8_t* next = dense.data();
    if (!dense.empty()) write_from(0, next, memory + (origin_ * rf_dtype_size(dtype_)));
  }

  void write_from(size_t dim, const uint8_t*& next, uint8_t* place) const {
    const auto width = static_cast<int64_t>(rf_dtype_size(dtype_));
    const int64_t count = shape_.empty() ? 1 : shape_[dim];
    const int64_t stride = shape_.empty() ? width : strides_[dim] * width;
    if (dim + 1 < shape_.size()) {
      for (int64_t step = 0; step < count; ++step)
        write_from(dim + 1, next, place + (step * stride));
      return;
    }
    const int64_t run = stride == width ? count : 1;
    for (int64_t step = 0; step < count; step += run, next += run * width) {
      std::memcpy(place + (step * stride), next, run * width);
    }
  }

  rf_dtype dtype_;
  Sizes shape_;
  Sizes strides_;
  int64_t origin_ = 0;
  Memory memory_;
};

bool is_complex(rf_dtype dtype) { return dtype == RF_COMPLEX64 || dtype == RF_COMPLEX128; }
bool is_float(rf_dtype dtype) {
  return (dtype >= RF_F16 && dtype <= RF_F8E5M2) || is_complex(dtype);
}

// Floats are mostly near 1, so that their order shows in a sum, and sometimes zeros or NaNs.
Bytes draw_values(rf_dtype dtype, int64_t count, Dice& dice) {
  const size_t width = rf_dtype_size(dtype) / (is_complex(dtype) || dtype > RF_BYTE ? 2 : 1);
  Bytes values(count * rf_dtype_size(dtype));
  // A long tensor repeats a prime number of them.
  const size_t drawn = std::min(values.size(), 1009 * width);
  const uint64_t sign = uint64_t{1} << (8 * width - 1);
  for (size_t at = 0; at < drawn; at += width) {
    uint64_t bits = dice.bits();
    const int64_t kind = dice.below(40);
    if (kind < 3 || (dtype == RF_BOOL && kind < 20)) {
      bits &= sign;
    } else if (kind == 3) {
      bits |= sign - 2;
    } else if (kind > 4 && is_float(dtype)) {
      bits = (bits & (sign | ((sign >> 5U) - 1))) | (sign >> 1U);
    }
    if (dtype == RF_BOOL && dice.one_in(2)) bits = 0;
    std::memcpy(&values[at], &bits, width);
  }
  for (size_t at = drawn; at < values.size(); at += drawn) {
    std::memcpy(&values[at], values.data(), std::min(drawn, values.size() - at));
  }
  return values;
}

struct Batch {
  Sizes shape;
  rf_dtype index_dtype;
  Bytes indices;
  rf_tensor_options options;
  Sizes rows;  // What the indices come to, or -1.
  Bytes src;
};

struct Case {
  Case(uint64_t seed, int ranks, bool heavy)
      : dice(seed),
        is_heavy(heavy),
        dtype(static_cast<rf_dtype>(dice.one_in(2) ? RF_F16 + dice.below(9) : 1 + dice.below(26))),
        reduction(static_cast<rf_reduction>(
            dtype >= RF_BYTE ? 0 : dice.below(is_complex(dtype) ? 3 : 5))),
        relaxed(dice.one_in(3)) {
    for (int64_t dims = dice.below(3); dims > 0; --dims) row_shape.push_back(1 + dice.below(4));
    const auto width = static_cast<int64_t>(rf_dtype_size(dtype));
    if (is_heavy) {
      row_shape.push_back(1024 / (width * count_of(row_shape)));
    } else if (dice.one_in(3)) {
      row_shape.push_back(dice.below(20));
    }
    row_bytes = count_of(row_shape) * width;
    split(ranks);
    table = draw_values(dtype, rows * count_of(row_shape), dice);
    for (int rank = 0; rank < ranks; ++rank) batches.push_back(draw_batch());
  }

  void split(int ranks) {
    sharding = dice.one_in(2) ? RF_SHARD_BLOCKS : RF_SHARD_CYCLIC;
    rows = is_heavy ? 300 + dice.below(600) : dice.below(40);
    Sizes cuts;
    for (int rank = 1; rank < ranks; ++rank)
      cuts.push_back(dice.one_in(6) ? 0 : dice.below(rows + 1));
    shards.resize(ranks);
    for (int64_t row = 0; row < rows; ++row) {
      const auto block = std::ranges::count_if(cuts, [&](int64_t cut) { return cut <= row; });
      shards[sharding == RF_SHARD_BLOCKS ? block : row % ranks].push_back(row);
    }
  }

  Batch draw_batch() {
    Batch batch{};
    for (int64_t dims = dice.below(3); dims > 0; --dims) batch.shape.push_back(1 + dice.below(5));
    if (is_heavy) batch.shape.push_back(900 / count_of(batch.shape));
    if (dice.one_in(2) && !is_heavy) batch.shape.push_back(dice.below(8));
    if (dice.one_in(12)) batch.shape = {0};
    batch.index_dtype = std::array{RF_I32, RF_I64, RF_U32}[dice.below(3)];
    rf_tensor_options& options = batch.options;
    options.struct_size = sizeof options;
    options.out_of_range = rows == 0 ? RF_INDEX_SKIP : static_cast<rf_out_of_range>(dice.below(5));
    options.negative_indices = static_cast<int32_t>(dice.below(2));
    options.threads = static_cast<int32_t>(dice.below(3));

    const bool strays =
        options.out_of_range != RF_INDEX_ERROR && options.out_of_range != RF_INDEX_UNCHECKED;
    const bool is_signed = batch.index_dtype != RF_U32;
    const size_t width = rf_dtype_size(batch.index_dtype);
    batch.indices.resize(count_of(batch.shape) * width);
    for (size_t at = 0; at < batch.indices.size(); at += width) {
      int64_t index = rows == 0 ? 0 : dice.below(rows);
      if (options.negative_indices != 0 && is_signed && dice.one_in(3)) index -= rows;
      if (strays && dice.one_in(4)) index = dice.below(6 * rows + 1) - 3 * rows;
      std::memcpy(&batch.indices[at], &index, width);
    }
    // The kernel resolves them, by a look-up of 1 + each row's number.
    Sizes numbers(rows);
    std::iota(numbers.begin(), numbers.end(), 1);
    batch.rows.resize(count_of(batch.shape));
    expect_ok(rf_tensor_gather(Argument(numbers),
                               Argument(batch.indices.data(), batch.index_dtype, batch.shape), 0, 0,
                               Argument(batch.rows.data(), RF_I64, batch.shape), &options));
    for (int64_t& row : batch.rows) --row;
    batch.src = draw_values(dtype, count_of(batch.shape) * count_of(row_shape), dice);
    // Ranks need agree on this only where it matters.
    options.relaxed = static_cast<int32_t>(rounds() ? relaxed : dice.one_in(2));
    return batch;
  }

  [[nodiscard]] bool rounds() const {
    return is_float(dtype) && (reduction == RF_REDUCE_ADD || reduction == RF_REDUCE_MUL);
  }

  [[nodiscard]] Argument as_rows(const Bytes& bytes, int64_t count) const {
    return {bytes.data(), dtype, joined({count}, row_shape)};
  }

  // Zeros for -1.
  [[nodiscard]] Bytes take(const Bytes& from, int64_t bound, const Sizes& picks) const {
    Bytes taken(picks.size() * row_bytes);
    expect_ok(rf_tensor_gather(as_rows(from, bound), Argument(picks), 0, 0,
                               as_rows(taken, std::ssize(picks)), &kSkipping));
    return taken;
  }

  void update(Bytes& into, int64_t bound, const Sizes& targets, const Bytes& src) const {
    expect_ok(rf_tensor_scatter_rows(as_rows(into, bound), Argument(targets),
                                     as_rows(src, std::ssize(targets)), reduction, &kSkipping));
  }

  // Folds each later update of a row into its first.
  void combine(Batch& batch) const {
    Sizes first_of(rows, -1);
    Sizes targets(batch.rows.size(), -1);
    for (int64_t at = 0; at < std::ssize(targets); ++at) {
      if (batch.rows[at] < 0) continue;
      int64_t& first = first_of[batch.rows[at]];
      targets[at] = first;
      (first < 0 ? first : batch.rows[at]) = first < 0 ? at : -1;
    }
    update(batch.src, std::ssize(targets), targets, Bytes(batch.src));
  }

  [[nodiscard]] Bytes updated_table() const {
    Sizes targets;
    Bytes src;
    for (Batch batch : batches) {
      if (relaxed && rounds()) combine(batch);
      targets = joined(targets, batch.rows);
      src.insert(src.end(), batch.src.begin(), batch.src.end());
    }
    Bytes updated = table;
    update(updated, rows, targets, src);
    return updated;
  }

  static constexpr rf_tensor_options kSkipping = [] {
    rf_tensor_options options{};
    options.struct_size = sizeof options;
    options.out_of_range = RF_INDEX_SKIP;
    options.threads = 1;
    return options;
  }();

  Dice dice;
  bool is_heavy;  // Enough traffic for ranks to read each other's packs in place.
  rf_dtype dtype;
  rf_reduction reduction;
  bool relaxed;
  Sizes row_shape;
  int64_t row_bytes = 0;
  rf_sharding sharding = 0;
  int64_t rows = 0;
  std::vector<Sizes> shards;  // The rows of each.
  Bytes table;
  std::vector<Batch> batches;
};

void check_case(Rank& self, uint64_t seed, bool is_heavy) {
  Case drawn(seed, self.size, is_heavy);
  SCOPED_TRACE("seed " + std::to_string(seed) + ", " + rf_dtype_name(drawn.dtype) + ", reduction " +
               std::to_string(drawn.reduction));
  const Sizes& own_rows = drawn.shards[self.rank];
  const Table table = make_table(self.comm, std::ssize(own_rows), drawn.sharding);
  EXPECT_EQ(rf_sharded_table_rows(table.get()), drawn.rows);
  for (int64_t local = 0; local < std::ssize(own_rows); ++local) {
    std::pair<int, int64_t> home;
    expect_ok(rf_sharded_table_locate(table.get(), own_rows[local], &home.first, &home.second));
    EXPECT_TRUE(home == std::pair(self.rank, local));
  }

  // No shard is in shared memory, or some are, or all.
  const int64_t sharing = drawn.dice.below(3);
  Dice dice(drawn.dice.bits() + self.rank);
  const Batch& batch = drawn.batches[self.rank];
  const Sizes batch_shape = joined(batch.shape, drawn.row_shape);
  const Strided shard(drawn.take(drawn.table, drawn.rows, own_rows), drawn.dtype,
                      joined({std::ssize(own_rows)}, drawn.row_shape), dice,
                      sharing + dice.below(2) >= 2);
  const Strided indices(batch.indices, batch.index_dtype, batch.shape, dice);
  const Strided src(batch.src, drawn.dtype, batch_shape, dice);
  const auto check_gather = [&](const Bytes& whole) {
    const Strided out(batch.src, drawn.dtype, batch_shape, dice);
    expect_ok(rf_sharded_gather(table.get(), shard.argument(), indices.argument(), out.argument(),
                                &batch.options));
    EXPECT_TRUE(out.holds(drawn.take(whole, drawn.rows, batch.rows)));
  };
  check_gather(drawn.table);
  expect_ok(rf_sharded_scatter(table.get(), shard.argument(), indices.argument(), src.argument(),
                               drawn.reduction, &batch.options));
  const Bytes updated = drawn.updated_table();
  check_gather(updated);
  EXPECT_TRUE(shard.holds(drawn.take(updated, drawn.rows, own_rows)));
  EXPECT_TRUE(src.holds(batch.src));
}

void check_cases(int ranks, int cases, bool is_heavy) {
  run_ranks(ranks, [&](Rank& self) {
    for (int number = 0; number < less_if_sanitized(cases); ++number) {
      check_case(self, (100000 * ranks) + number, is_heavy);
    }
  });
}

using ShardedResults = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(ShardedResults);

TEST_P(ShardedResults, SmallCallsEqualTheKernels) {
  for (const int ranks : {1, 2, 3, 5}) check_cases(ranks, 600 / ranks, false);
}

TEST_P(ShardedResults, LargeCallsEqualTheKernels) {
  for (const int ranks : {1, 2, 3}) check_cases(ranks, ranks == 1 ? 8 : 20, true);
}

}  // namespace
}  // namespace rf::test
