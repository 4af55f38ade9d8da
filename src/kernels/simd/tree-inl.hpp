// Evaluates the canonical tree in registers.
//
// A reduction maps one vector of elements from each input to one vector of results:
//
//   kElementSize               bytes that must stay together in one vector
//   Wide                       a std::array of 1, 2 or 4 accumulators for one vector of elements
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

#include <array>
#include <bit>
#include <cstddef>

#include "kernels/fold.hpp"
#include "kernels/simd/windows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {

// The base of reductions that accumulate in the elements' own type.
template <typename Lane>
struct SameWidth {
  static constexpr size_t kElementSize = sizeof(Lane);
  using Wide = std::array<Vec<Lane>, 1>;

  HWY_INLINE static Wide widen(Bytes elements, const FoldArgs& /*args*/, size_t /*input*/) {
    return {as<Lane>(elements)};
  }
  HWY_INLINE static Bytes narrow(const Wide& wide, size_t /*input_count*/) {
    return as<uint8_t>(wide[0]);
  }
};

// The tree over MaxInputs or fewer inputs, in one window. Subtrees of up to GroupSize inputs are
// written out in full, behind branches that go the same way at every step.
//
// Accumulators are passed by reference and copied one by one: GCC keeps an array that is copied
// whole in memory.
template <typename Reduction, size_t GroupSize, size_t MaxInputs, typename Window>
class Tree {
 public:
  using Result = std::array<Bytes, Window::kVectors>;

  HWY_INLINE static void fold(const FoldArgs& args, Window window, Result& result) {
    Partial root;
    if constexpr (MaxInputs == GroupSize) {
      fold_group<GroupSize>(args, window, 0, root);
    } else {
      fold_groups(args, window, root);
    }
    HWY_UNROLL(4)
    for (size_t i = 0; i < Window::kVectors; ++i) {
      result[i] = Reduction::narrow(root[i], args.input_count);
    }
  }

 private:
  using Partial = std::array<typename Reduction::Wide, Window::kVectors>;
  static constexpr size_t kWidth = std::tuple_size_v<typename Reduction::Wide>;

  HWY_INLINE static void combine(const Partial& left, const Partial& right, Partial& out) {
    HWY_UNROLL(4)
    for (size_t i = 0; i < Window::kVectors * kWidth; ++i) {
      out[i / kWidth][i % kWidth] =
          Reduction::combine(left[i / kWidth][i % kWidth], right[i / kWidth][i % kWidth]);
    }
  }

  HWY_INLINE static void copy(const Partial& from, Partial& to) {
    HWY_UNROLL(4)
    for (size_t i = 0; i < Window::kVectors * kWidth; ++i) {
      to[i / kWidth][i % kWidth] = from[i / kWidth][i % kWidth];
    }
  }

  // The subtree of those inputs in [first, first + Size) that exist.
  template <size_t Size>
  HWY_INLINE static void fold_group(const FoldArgs& args, Window window, size_t first,
                                    Partial& out) {
    if constexpr (Size == 1) {
      const std::byte* input = args.inputs[first];
      HWY_UNROLL(4)
      for (size_t i = 0; i < Window::kVectors; ++i) {
        out[i] = Reduction::widen(window.load(input, i), args, first);
      }
    } else {
      fold_group<Size / 2>(args, window, first, out);
      if (args.input_count <= first + (Size / 2)) return;
      Partial right;
      fold_group<Size / 2>(args, window, first + (Size / 2), right);
      combine(out, right, out);
    }
  }

  // Groups merge as the digits of a binary counter carry, and the last merges with all that is
  // left.
  HWY_INLINE static void fold_groups(const FoldArgs& args, Window window, Partial& out) {
    std::array<Partial, std::bit_width(MaxInputs / GroupSize)> pending;
    Partial* top = pending.data();
    for (size_t first = 0;; first += GroupSize) {
      fold_group<GroupSize>(args, window, first, out);
      if (args.input_count <= first + GroupSize) break;
      for (size_t digit = GroupSize; (first & digit) != 0; digit *= 2) combine(*--top, out, out);
      copy(out, *top++);
    }
    while (top != pending.data()) combine(*--top, out, out);
  }
};

}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
