#include "indexed/support/random_calls.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "indexed/support/reference.hpp"
#include "ops/lowering.hpp"

namespace rf::test {
namespace {

using ops::kIndices;
using ops::kOut;
using ops::kUpdates;
using ops::kX;
using ops::Op;
using Sizes = std::vector<int64_t>;

Sizes sizes_of(const ops::Shape& shape) { return {shape.begin(), shape.end()}; }

int64_t product(const Sizes& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1},
                         [](int64_t a, int64_t b) { return a * std::max<int64_t>(b, 1); });
}

class Generator {
 public:
  Generator(Op op, const Pick& pick) : pick_(pick) { call_.op = op; }

  IndexedTrial generate() {
    if (call_.op == Op::kMaxPool) {
      max_pool();
    } else {
      indexed();
    }
    IndexedTrial trial{call_, {}, static_cast<uint64_t>(pick_(int64_t{1} << 40)), in_place_};
    if (!rarely(4)) {
      const size_t first_level = size_t{64} << pick_(7);
      trial.machine.caches = {first_level, first_level << (1 + pick_(3)),
                              first_level << (3 + pick_(4))};
      trial.machine.bytes_per_thread = int64_t{16} << pick_(8);
    }
    if (rarely(4)) trial.machine.largest_short_offset = pick_(64);
    return trial;
  }

 private:
  bool rarely(int64_t once_in) { return pick_(once_in) == once_in - 1; }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[pick_(static_cast<int64_t>(choices.size()))];
  }

  int64_t size_up_to(int64_t most) {
    if (rarely(60)) return 0;
    const int64_t scale = std::clamp<int64_t>(most, 1, one_of<int64_t>({4, 20, 80, 300, 5000}));
    const int64_t size = 1 + pick_(scale);
    return rarely(4) ? static_cast<int64_t>(std::bit_floor<uint64_t>(size)) : size;
  }

  // Any dimension may be the long one.
  Sizes shape(int64_t ndim, int64_t most_elements) {
    Sizes sizes;
    while (std::ssize(sizes) < ndim) {
      const int64_t size = size_up_to(most_elements / product(sizes));
      sizes.insert(sizes.begin() + pick_(std::ssize(sizes) + 1), size);
    }
    return sizes;
  }

  int64_t ndim() { return rarely(12) ? 1 + pick_(RF_MAX_DIMS) : 1 + pick_(3); }

  // Padded, stepped, reversed or permuted, and for inputs also broadcast.
  void set(ops::Operand operand, rf_dtype dtype, const Sizes& sizes) {
    Sizes strides;
    if (!dense_ && !rarely(2)) {
      Sizes order(sizes.size());
      std::iota(order.rbegin(), order.rend(), 0);
      if (rarely(3)) {
        for (int64_t i = 1; i < std::ssize(order); ++i) std::swap(order[i], order[pick_(i + 1)]);
      }
      strides.resize(sizes.size());
      int64_t stride = rarely(6) ? 2 + pick_(2) : 1;
      for (const int64_t dim : order) {
        strides[dim] = rarely(10) ? -stride : stride;
        if (operand < kOut && rarely(10)) strides[dim] = 0;
        stride = (stride * sizes[dim]) + (rarely(2) ? pick_(9) : 0);
      }
    }
    call_.tensors[operand] = make_layout(dtype, sizes, strides);
  }

  rf_dtype dtype_for(rf_op op) {
    for (auto dtype = static_cast<rf_dtype>(1 + pick_(kDtypes.size()));; dtype = RF_F32) {
      if (op == 0 || has_op(find_dtype(dtype)->type_class, op)) return dtype;
    }
  }

  void indexed() {
    const bool scatters = call_.op != Op::kGather && call_.op != Op::kGatherElements;
    call_.reduction = scatters ? static_cast<rf_reduction>(pick_(5)) : 0;
    const rf_dtype dtype = dtype_for(call_.reduction);
    const auto index_dtype = one_of<rf_dtype>({RF_I64, RF_I32, RF_U32});
    const Sizes table = shape(ndim(), kMostElements);
    if (call_.op == Op::kGather) {
      gather(dtype, index_dtype, table);
    } else if (call_.op == Op::kScatterRows) {
      Sizes src = table;
      src[0] = size_up_to(kMostElements / product({table.begin() + 1, table.end()}));
      set(kOut, dtype, table);
      set(kIndices, index_dtype, one_of<Sizes>({{src[0]}, {1, src[0]}, {src[0], 1}}));
      set(kUpdates, dtype, src);
    } else if (call_.op == Op::kScatterFlat) {
      const Sizes indices = shape(rarely(20) ? 0 : ndim(), kMostElements);
      set(kOut, dtype, table);
      set(kIndices, index_dtype, indices);
      set(kUpdates, dtype, indices);
    } else {
      elements(dtype, index_dtype, table);
    }
    call_.negative_indices = rarely(2);
    const int64_t policies = index_bound(call_) == 0 ? RF_INDEX_CLAMP : RF_INDEX_UNCHECKED + 1;
    call_.out_of_range = static_cast<rf_out_of_range>(pick_(policies));
  }

  int64_t choose_axis(const Sizes& x) {
    const int64_t axis = pick_(std::ssize(x));
    call_.axis = static_cast<int>(rarely(4) ? axis - std::ssize(x) : axis);
    return axis;
  }

  void gather(rf_dtype dtype, rf_dtype index_dtype, const Sizes& x) {
    const int64_t axis = choose_axis(x);
    const int64_t batch_dims = rarely(3) ? pick_(axis + 1) : 0;
    const int64_t own_dims =
        std::min(one_of<int64_t>({1, 1, 1, 2, 0, 3}), RF_MAX_DIMS + 1 - std::ssize(x));
    Sizes indices = shape(own_dims, kMostElements * std::max<int64_t>(x[axis], 1) / product(x));
    indices.insert(indices.begin(), x.begin(), x.begin() + batch_dims);
    call_.batch_dims = static_cast<int>(own_dims != 0 && rarely(4) ? -own_dims : batch_dims);
    set(kX, dtype, x);
    set(kIndices, index_dtype, indices);
    set(kOut, dtype, sizes_of(ops::gather_shape(call_)));
  }

  void elements(rf_dtype dtype, rf_dtype index_dtype, const Sizes& x) {
    const int64_t axis = choose_axis(x);
    Sizes indices = x;
    for (int64_t& size : indices) size -= size > 1 && rarely(6) ? pick_(size) : 0;
    indices[axis] = 1;
    indices[axis] = size_up_to(kMostElements / product(indices));
    set(kX, dtype, x);
    set(kIndices, index_dtype, indices);
    if (call_.op == Op::kGatherElements) return set(kOut, dtype, indices);
    Sizes updates = indices;
    if (rarely(5)) updates[pick_(std::ssize(updates))] += 1 + pick_(3);
    set(kUpdates, dtype, updates);
    set(kOut, dtype, x);
    in_place_ = rarely(2);
    if (in_place_) call_.tensors[kX] = call_[kOut];
  }

  // Returns the number of taps.
  int64_t choose_window(const int64_t* inputs) {
    rf_pool_window& window = call_.window;
    window.padding = one_of<rf_padding>(
        {RF_PAD_EXPLICIT, RF_PAD_EXPLICIT, RF_PAD_VALID, RF_PAD_SAME, RF_PAD_SAME_LOWER});
    window.ceil_mode = rarely(3) ? 1 : 0;
    const int64_t largest = one_of<int64_t>({3, 3, 5, 16, 80});
    const bool square = rarely(2);
    int64_t taps = 1;
    for (int dim = 0; dim < window.ndim; ++dim) {
      const bool repeat = square && dim > 0;
      window.size[dim] = repeat ? window.size[0] : 1 + pick_(std::min(largest, inputs[dim] + 2));
      window.strides[dim] = repeat ? window.strides[0] : one_of<int64_t>({1, 1, 2, 2, 0, 3, 7});
      window.dilations[dim] = rarely(8) ? 1 + pick_(4) : 0;
      const bool pads = window.padding == RF_PAD_EXPLICIT;
      window.pad_before[dim] = pads ? pick_(window.size[dim]) : 0;
      window.pad_after[dim] = pads ? pick_(window.size[dim]) : 0;
      taps *= window.size[dim];
    }
    return taps;
  }

  void max_pool() {
    const rf_dtype dtype = dtype_for(RF_MAX);
    const auto spatial = one_of<int32_t>({1, 2, 2, 3});
    const int32_t channels_last = rarely(2) ? 1 : 0;
    const int64_t dims = spatial + std::max<int64_t>(one_of<int64_t>({2, 2, 1, 0}), channels_last);
    // Some windows do not fit, and some would keep the reference busy for too long.
    for (int attempt = 0; attempt < 20; ++attempt) {
      const Sizes x = shape(dims, kMostElements);
      set(kX, dtype, x);
      call_.window = {};
      call_.window.ndim = spatial;
      call_.window.channels_last = channels_last;
      call_.window.is_global = rarely(8) ? 1 : 0;
      const int64_t taps =
          call_.window.is_global != 0 ? 1 : choose_window(&x[dims - spatial - channels_last]);
      try {
        const Sizes out = sizes_of(ops::pool_shape(call_));
        if (product(out) * taps > 10 * kMostElements) continue;
        set(kOut, dtype, out);
        if (rarely(3)) set(ops::kArgmax, RF_I64, out);
        return;
      } catch (const Error&) {
        // Try another.
      }
    }
    call_.window = {};
    call_.window.ndim = call_.window.is_global = 1;
    set(kX, dtype, {1});
    set(kOut, dtype, {1});
  }

  static constexpr int64_t kMostElements = 12'000;

  const Pick& pick_;
  ops::Call call_;
  bool dense_ = !rarely(2);
  bool in_place_ = false;
};

}  // namespace

IndexedTrial random_trial(Op op, const Pick& pick) { return Generator(op, pick).generate(); }

}  // namespace rf::test
