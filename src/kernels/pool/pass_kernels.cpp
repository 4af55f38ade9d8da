// Maxima along one axis of a tile, for each size of cell.
#include <algorithm>
#include <array>
#include <numeric>
#include <type_traits>

#include "kernels/pool/tile_routines.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pool/pass_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/pool/keys-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

// kLineBytes of cells, in registers. A cell is one Lane, or two if that is unsigned.
template <typename Lane>
class Strip {
 public:
  HWY_INLINE Strip() {
    HWY_UNROLL(4)
    for (auto& vector : vectors_) vector = splat<Lane>(hwy::LimitsMin<Lane>());
  }

  HWY_INLINE explicit Strip(const std::byte* cells) {
    HWY_UNROLL(4)
    for (size_t i = 0; i < kVectors; ++i) vectors_[i] = load(cells, i);
  }

  HWY_INLINE void take(const std::byte* cells) {
    HWY_UNROLL(4)
    for (size_t i = 0; i < kVectors; ++i) vectors_[i] = larger(vectors_[i], load(cells, i));
  }

  HWY_INLINE void take(const Strip& other) {
    HWY_UNROLL(4)
    for (size_t i = 0; i < kVectors; ++i) vectors_[i] = larger(vectors_[i], other.vectors_[i]);
  }

  HWY_INLINE void store(std::byte* cells) const {
    HWY_UNROLL(4)
    for (size_t i = 0; i < kVectors; ++i) {
      store_lanes(vectors_[i], Tag<Lane>(), cells + (i * kVectorSize));
    }
  }

 private:
  static constexpr size_t kVectors = kLineBytes / kVectorSize;

  HWY_INLINE static Vec<Lane> load(const std::byte* cells, size_t vector) {
    return load_lanes(Tag<Lane>(), cells + (vector * kVectorSize));
  }

  HWY_INLINE static Vec<Lane> larger(Vec<Lane> a, Vec<Lane> b) {
    if constexpr (std::is_unsigned_v<Lane>) {
      return hn::Max128(Tag<Lane>(), a, b);
    } else {
      return hn::Max(a, b);
    }
  }

  std::array<Vec<Lane>, kVectors> vectors_;
};

constexpr int64_t kStripBytes = kLineBytes;

template <typename Lane>
void merge_streams(const Streams& streams, int64_t count, std::byte* to, int64_t bytes) {
  const Streams from = streams;
  with_unrolled<2, 3, 4>(count, [&](auto unrolled) RF_INLINED {
    for (int64_t at = 0; at < bytes; at += kStripBytes) {
      Strip<Lane> best(from[0] + at);
      for_each_later_tap(unrolled,
                         [&](int64_t stream) RF_INLINED { best.take(from[stream] + at); });
      best.store(to + at);
    }
  });
}

template <typename Lane>
void pool_lines_by_taps(std::byte* from, std::byte* to, int64_t outer, Sweep sweep,
                        int64_t line_bytes) {
  const int64_t tap_bytes = sweep.dilation * line_bytes;
  const int64_t from_bytes = sweep.inputs * line_bytes;
  const int64_t to_bytes = sweep.outputs * line_bytes;
  for (int64_t output = 0; output < sweep.outputs; ++output, to += line_bytes) {
    const Taps taps = sweep.taps(output);
    if (taps.count <= 0) {
      fill_lowest<Lane>(to, outer, to_bytes, line_bytes);
      continue;
    }
    with_unrolled<2, 3, 4>(taps.count, [&](auto count) RF_INLINED {
      const std::byte* source = from + (taps.first * line_bytes);
      std::byte* target = to;
      for (int64_t i = 0; i < outer; ++i, source += from_bytes, target += to_bytes) {
        for (int64_t at = 0; at < line_bytes; at += kStripBytes) {
          Strip<Lane> best(source + at);
          for_each_later_tap(
              count, [&](int64_t tap) RF_INLINED { best.take(source + at + (tap * tap_bytes)); });
          best.store(target + at);
        }
      }
    });
  }
}

// Windows whose taps lie on one lattice, with every distance in bytes.
struct Lattice {
  int64_t outputs;
  int64_t output_stride;
  int64_t start;
  int64_t step;
  int64_t span;  // From a window's first tap to the point after its last.
  int64_t tap;
  int64_t begin;  // The first point in the input, and the first after it.
  int64_t end;
};

// A split point cuts each window in two. Before it, inputs have been replaced by the maximum from
// there to the split. After it, a running maximum grows. It moves on when a window has passed it.
// Two strips go together, to share the cost of those decisions.
template <typename Lane>
HWY_INLINE void run_along(const Lattice& lattice, std::array<std::byte*, 2> from,
                          std::array<std::byte*, 2> to) {
  Strip<Lane> running0;
  Strip<Lane> running1;
  int64_t split = 0;
  int64_t next = 0;
  int64_t start = lattice.start;
  for (int64_t output = 0; output < lattice.outputs; ++output, start += lattice.step) {
    const int64_t begin = std::max(start, lattice.begin);
    const int64_t end = std::min(start + lattice.span, lattice.end);
    Strip<Lane> best0;
    Strip<Lane> best1;
    if (begin < split) {
      for (; next < end; next += lattice.tap) {
        running0.take(from[0] + next);
        running1.take(from[1] + next);
      }
      best0 = Strip<Lane>(from[0] + begin);
      best1 = Strip<Lane>(from[1] + begin);
      best0.take(running0);
      best1.take(running1);
    } else {
      running0 = Strip<Lane>();
      running1 = Strip<Lane>();
      split = next = end;
      for (int64_t at = end - lattice.tap; at >= begin; at -= lattice.tap) {
        best0.take(from[0] + at);
        best1.take(from[1] + at);
        best0.store(from[0] + at);
        best1.store(from[1] + at);
      }
    }
    best0.store(to[0] + (output * lattice.output_stride));
    best1.store(to[1] + (output * lattice.output_stride));
  }
}

template <typename Lane>
void pool_lines_running(std::byte* from, std::byte* to, int64_t outer, Sweep sweep,
                        int64_t line_bytes) {
  const int64_t lattices = sweep.dilation / std::gcd(sweep.step, sweep.dilation);
  const auto first_point_from = [&](int64_t bound, int64_t point) {
    const int64_t offset = (point - bound) % sweep.dilation;
    return bound + offset + (offset < 0 ? sweep.dilation : 0);
  };
  for (int64_t first = 0; first < std::min(lattices, sweep.outputs); ++first) {
    const int64_t start = sweep.start + (first * sweep.step);
    const int64_t outputs = (sweep.outputs - first + lattices - 1) / lattices;
    const Lattice lattice{.outputs = outputs,
                          .output_stride = lattices * line_bytes,
                          .start = start * line_bytes,
                          .step = outputs == 1 ? 0 : lattices * sweep.step * line_bytes,
                          .span = sweep.window * sweep.dilation * line_bytes,
                          .tap = sweep.dilation * line_bytes,
                          .begin = first_point_from(0, start) * line_bytes,
                          .end = first_point_from(sweep.inputs, start) * line_bytes};
    std::array<std::byte*, 2> sources{};
    std::array<std::byte*, 2> targets{};
    for (int64_t i = 0, at = 0; i < outer;) {
      // A last strip without a partner goes with itself.
      for (size_t k = 0; k < 2; ++k) {
        const bool exists = i < outer;
        sources[k] = exists ? from + (i * sweep.inputs * line_bytes) + at : sources[0];
        targets[k] = exists ? to + (((i * sweep.outputs) + first) * line_bytes) + at : targets[0];
        at += kStripBytes;
        if (at < line_bytes) continue;
        at = 0;
        ++i;
      }
      run_along<Lane>(lattice, sources, targets);
    }
  }
}

template <typename Lane>
void add_for(KernelList& list) {
  const KernelTraits traits{.width = sizeof(Lane) * (std::is_unsigned_v<Lane> ? 2 : 1)};
  add_kernel(list, kFillLowest, traits, fill_lowest<Lane>);
  add_kernel(list, kMergeStreams, traits, merge_streams<Lane>);
  add_kernel(list, kPoolLinesByTaps, traits, pool_lines_by_taps<Lane>);
  add_kernel(list, kPoolLinesRunning, traits, pool_lines_running<Lane>);
}

void add_all(KernelList& list) {
  add_for<int8_t>(list);
  add_for<int16_t>(list);
  add_for<int32_t>(list);
  add_for<int64_t>(list);
  add_for<uint64_t>(list);
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void rf::kernels::add_pass_kernels(int64_t target, KernelList& list) {
  RF_FOR_TARGET(target, add_all)(list);
}
#endif
