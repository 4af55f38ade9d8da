// Turns a reduction into a kernel that evaluates the canonical tree in registers.
//
// A reduction maps one vector of elements from each input to one vector of results:
//
//   kElementSize               bytes that must stay together in one vector
//   Wide                       a std::array of the accumulators for one vector of elements
//   widen(bytes, args, input)  makes a Wide from that input's elements
//   combine(left, right)       applies the op to one pair of accumulators
//   narrow(wide, input_count)  makes the result's elements
#if defined(RF_KERNELS_TREE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RF_KERNELS_TREE_INL
#undef RF_KERNELS_TREE_INL
#else
#define RF_KERNELS_TREE_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

#include "kernels/fold.hpp"
#include "kernels/simd/passes.hpp"
#include "kernels/simd/windows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {

// The tree over MaxInputs or fewer inputs, in one window. Subtrees of up to GroupSize inputs are
// written out in full, behind branches that go the same way at every step.
template <typename Reduction, size_t GroupSize, size_t MaxInputs, typename Window>
class Tree {
 public:
  using Result = std::array<Bytes, Window::kVectors>;

  HWY_INLINE static Result fold(const FoldArgs& args, Window window) {
    const Partial root = fold_groups(args, window);
    Result result;
    HWY_UNROLL(8)
    for (size_t i = 0; i < Window::kVectors; ++i) {
      result[i] = Reduction::narrow(root[i], args.input_count);
    }
    return result;
  }

 private:
  using Partial = std::array<typename Reduction::Wide, Window::kVectors>;
  static constexpr size_t kWidth = std::tuple_size_v<typename Reduction::Wide>;

  // right = left op right
  HWY_INLINE static void prepend(const Partial& left, Partial& right) {
    HWY_UNROLL(8)
    for (size_t i = 0; i < Window::kVectors * kWidth; ++i) {
      auto& accumulator = right[i / kWidth][i % kWidth];
      accumulator = Reduction::combine(left[i / kWidth][i % kWidth], accumulator);
    }
  }

  // The subtree of those inputs in [first, first + Size) that exist.
  template <size_t Size>
  HWY_INLINE static Partial fold_group(const FoldArgs& args, Window window, size_t first) {
    if constexpr (Size == 1) {
      const std::byte* input = args.inputs[first];
      Partial leaf;
      HWY_UNROLL(8)
      for (size_t i = 0; i < Window::kVectors; ++i) {
        leaf[i] = Reduction::widen(window.load(input, i), args, first);
      }
      return leaf;
    } else {
      const Partial left = fold_group<Size / 2>(args, window, first);
      if (args.input_count <= first + (Size / 2)) return left;
      Partial right = fold_group<Size / 2>(args, window, first + (Size / 2));
      prepend(left, right);
      return right;
    }
  }

  // Groups merge as the digits of a binary counter carry, and what is left merges from the right.
  HWY_INLINE static Partial fold_groups(const FoldArgs& args, Window window) {
    if constexpr (MaxInputs == GroupSize) {
      return fold_group<GroupSize>(args, window, 0);
    } else {
      std::array<Partial, std::bit_width(MaxInputs / GroupSize)> pending;
      size_t depth = 0;
      for (size_t group = 0;; ++group) {
        Partial subtree = fold_group<GroupSize>(args, window, group * GroupSize);
        if (args.input_count <= (group + 1) * GroupSize) {
          while (depth > 0) prepend(pending[--depth], subtree);
          return subtree;
        }
        for (size_t carry = group; carry % 2 == 1; carry /= 2) prepend(pending[--depth], subtree);
        pending[depth++] = subtree;
      }
    }
  }
};

// Four independent accumulators hide the latency of the op and still leave AVX2 enough registers.
template <typename Reduction>
inline constexpr size_t kStepVectors =
    std::max<size_t>(1, 4 / std::tuple_size_v<typename Reduction::Wide>);

template <typename Reduction, size_t GroupSize, size_t MaxInputs>
void fold_body(const FoldArgs& shared_args, size_t begin, size_t end, bool stream) {
  using Window = WholeWindow<kStepVectors<Reduction>>;
  // For all that the compiler knows, a store to an output could change the caller's copy.
  const FoldArgs args = shared_args;
  for (Window window{begin}; window.offset < end; window.offset += Window::kVectors * kVectorSize) {
    const auto result = Tree<Reduction, GroupSize, MaxInputs, Window>::fold(args, window);
    if (stream) {
      window.stream(result, args.outputs[0]);
    } else {
      window.store(result, args.outputs[0]);
    }
    for (size_t i = 1; i < args.output_count; ++i) window.store(result, args.outputs[i]);
  }
}

template <typename Reduction, size_t GroupSize, size_t MaxInputs, typename Window>
HWY_INLINE void fold_window(const FoldArgs& args, Window window) {
  const auto result = Tree<Reduction, GroupSize, MaxInputs, Window>::fold(args, window);
  for (size_t i = 0; i < args.output_count; ++i) window.store(result, args.outputs[i]);
}

// Little code, for any number of inputs.
template <typename Reduction>
struct Looped {
  HWY_NOINLINE static void edge(const FoldArgs& args, size_t offset, size_t size) {
    fold_window<Reduction, 1, kMaxFoldInputs>(args, ShortWindow{offset, size});
  }

  static constexpr Passes kPasses{&fold_body<Reduction, 2, kMaxFoldInputs>, &edge,
                                  kStepVectors<Reduction> * kVectorSize, kVectorSize,
                                  Reduction::kElementSize};

  HWY_INLINE static void run(const FoldArgs& args, size_t size) { run_passes(args, size, kPasses); }
};

// Several times the code, with no loop over inputs and no call, for up to eight inputs.
template <typename Reduction>
struct Unrolled {
  static constexpr size_t kInputs = 8;

  HWY_NOINLINE static void edge(const FoldArgs& args, size_t offset, size_t size) {
    with_ends_window<Reduction::kElementSize>(
        offset, size, [&](auto ends) { fold_window<Reduction, kInputs, kInputs>(args, ends); });
  }

  static constexpr Passes kPasses{&fold_body<Reduction, kInputs, kInputs>, &edge,
                                  kStepVectors<Reduction> * kVectorSize, kVectorSize,
                                  Reduction::kElementSize};

  HWY_INLINE static void run(const FoldArgs& args, size_t size) {
    if (args.input_count > kInputs) {
      Looped<Reduction>::run(args, size);
    } else if (size > 0 && size <= kVectorSize) {
      edge(args, 0, size);
    } else {
      run_passes(args, size, kPasses);
    }
  }
};

// A FoldKernel. ElementSize may be a multiple of the reduction's, as when complex numbers are
// summed.
template <typename Reduction, template <typename> typename Shape = Looped,
          size_t ElementSize = Reduction::kElementSize>
void kernel(const FoldArgs& args) {
  Shape<Reduction>::run(args, args.count * ElementSize);
}

// The base of reductions that accumulate in the elements' own type.
template <typename Lane>
struct SameWidth {
  static constexpr size_t kElementSize = sizeof(Lane);
  using Wide = std::array<Vec<Lane>, 1>;

  HWY_INLINE static Wide widen(Bytes elements, const FoldArgs& /*args*/, size_t /*input*/) {
    return {as<Lane>(elements)};
  }
  HWY_INLINE static Bytes narrow(Wide wide, size_t /*input_count*/) { return as<uint8_t>(wide[0]); }
};

}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
