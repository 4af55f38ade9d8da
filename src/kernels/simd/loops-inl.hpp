// The two ways to turn a reduction into a kernel.
//
// No vector is passed to a function that is not inlined: GCC then omits the vzeroupper on the way
// out, and the caller's SSE code pays for it.
#if defined(RF_KERNELS_LOOPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RF_KERNELS_LOOPS_INL
#undef RF_KERNELS_LOOPS_INL
#else
#define RF_KERNELS_LOOPS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/fold.hpp"
#include "kernels/simd/passes.hpp"
#include "kernels/simd/tree-inl.hpp"
#include "kernels/simd/windows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {

template <typename Window>
HWY_INLINE void store_all(const FoldArgs& args, Window window,
                          const std::array<Bytes, Window::kVectors>& result, bool stream) {
  std::byte* const* output = args.outputs;
  std::byte* const* const end = output + args.output_count;
  if constexpr (requires { window.stream(result, *output); }) {
    if (stream) window.stream(result, *output++);
  }
  for (; output != end; ++output) window.store(result, *output);
}

template <typename Reduction, size_t GroupSize, size_t MaxInputs, typename Window>
HWY_INLINE void fold_window(const FoldArgs& args, Window window, bool stream = false) {
  std::array<Bytes, Window::kVectors> result;
  Tree<Reduction, GroupSize, MaxInputs, Window>::fold(args, window, result);
  store_all(args, window, result, stream);
}

// Little code, for any number of inputs.
template <typename Reduction, size_t GroupSize>
class GeneralLoop {
 public:
  HWY_INLINE static void run(const FoldArgs& args, size_t size) {
    static constexpr Passes kPasses{&steps, &edge, Step::kSize, Reduction::kElementSize};
    run_passes(args, size, kPasses);
  }

 private:
  // Four accumulators hide the latency of the op and still leave AVX2 enough registers.
  using Step = WholeWindow<4 / std::tuple_size_v<typename Reduction::Wide>>;

  HWY_FLATTEN static void steps(const FoldArgs& shared_args, size_t begin, size_t end,
                                bool stream) {
    // For all that the compiler knows, a store to an output could change the caller's copy.
    const FoldArgs args = shared_args;
    for (size_t offset = begin; offset < end; offset += Step::kSize) {
      fold_window<Reduction, GroupSize, kMaxFoldInputs>(args, Step{offset}, stream);
    }
  }

  HWY_NOINLINE HWY_FLATTEN static void edge(const FoldArgs& args, size_t begin, size_t end) {
    for (size_t offset = begin; offset < end; offset += kVectorSize) {
      const ShortWindow<Reduction::kElementSize> window{offset,
                                                        std::min(kVectorSize, end - offset)};
      fold_window<Reduction, 1, kMaxFoldInputs>(args, window);
    }
  }
};

// Many times the code, for the reductions that matter most: each number of inputs from two to
// eight has a loop of its own, with no branch in the tree and its pointers in registers.
template <typename Reduction>
class UnrolledLoop {
 public:
  HWY_INLINE static void run(const FoldArgs& args, size_t size) {
    static constexpr Passes kPasses{&steps, &edge, Step::kSize, Reduction::kElementSize};
    if (args.input_count >= 2 && args.input_count <= kMaxInputs) {
      run_passes(args, size, kPasses);
    } else {
      GeneralLoop<Reduction, kMaxInputs>::run(args, size);
    }
  }

 private:
  static constexpr size_t kMaxInputs = 8;
  using Step = WholeWindow<std::min<size_t>(4, 2 * kLineBytes / kVectorSize)>;

  static void steps(const FoldArgs& args, size_t begin, size_t end, bool stream) {
    static constexpr std::array kFromTwo{&steps_of<2>, &steps_of<3>, &steps_of<4>, &steps_of<5>,
                                         &steps_of<6>, &steps_of<7>, &steps_of<8>};
    kFromTwo[args.input_count - 2](args, begin, end, stream);
  }

  template <size_t Inputs>
  HWY_FLATTEN static void steps_of(const FoldArgs& shared_args, size_t begin, size_t end,
                                   bool stream) {
    constexpr size_t kLeaves = std::bit_ceil(Inputs);
    // About as many lines in flight as a core can wait for at once.
    constexpr size_t kLookAhead = (Inputs == 2 ? 8 : 4) * kLineBytes;
    std::array<const std::byte*, kLeaves> inputs{};
    HWY_UNROLL(8)
    for (size_t i = 0; i < Inputs; ++i) inputs[i] = shared_args.inputs[i];
    FoldArgs args = shared_args;
    args.inputs = inputs.data();
    args.input_count = Inputs;

    for (size_t offset = begin; offset < end; offset += Step::kSize) {
      // Never past the end, where a peer may be writing.
      const Step ahead{std::min(offset + kLookAhead, end - Step::kSize)};
      HWY_UNROLL(8)
      for (size_t i = 0; i < Inputs; ++i) ahead.prefetch(inputs[i]);

      // A vector at a time, since the accumulators of a whole step would not fit in registers.
      std::array<Bytes, Step::kVectors> result;
      HWY_UNROLL(4)
      for (size_t i = 0; i < Step::kVectors; ++i) {
        std::array<Bytes, 1> vector;
        Tree<Reduction, kLeaves, kLeaves, WholeWindow<1>>::fold(args, {offset + (i * kVectorSize)},
                                                                vector);
        result[i] = vector[0];
      }
      store_all(args, Step{offset}, result, stream);
    }
  }

  HWY_NOINLINE HWY_FLATTEN static void edge(const FoldArgs& args, size_t begin, size_t end) {
    size_t offset = begin;
    for (; end - offset >= kVectorSize; offset += kVectorSize) {
      fold_window<Reduction, kMaxInputs, kMaxInputs>(args, WholeWindow<1>{offset});
    }
    if (offset == end) return;
    with_ends_window<Reduction::kElementSize>(offset, end - offset, [&](auto ends) {
      fold_window<Reduction, kMaxInputs, kMaxInputs>(args, ends);
    });
  }
};

enum class Loop : uint8_t { kGeneral, kUnrolled };

// A FoldKernel. ElementSize may be a multiple of the reduction's, as in a complex sum.
template <typename Reduction, Loop Kind = Loop::kGeneral,
          size_t ElementSize = Reduction::kElementSize>
void kernel(const FoldArgs& args) {
  using Chosen = std::conditional_t<Kind == Loop::kUnrolled, UnrolledLoop<Reduction>,
                                    GeneralLoop<Reduction, 2>>;
  Chosen::run(args, args.count * ElementSize);
}

}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
