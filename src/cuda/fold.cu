// The canonical fold of several ranks' buffers.
#include "cuda/arithmetic.hpp"
#include "cuda/pack.hpp"

namespace rf::cuda {
namespace {

template <typename Arithmetic>
struct Fold : device::FoldArguments {
  static constexpr int kPhases = 1;
  using Values = Partial<Arithmetic>;
  using Stored = typename Values::Stored;

  RF_PORTABLE void operator()(const Thread& thread, int /*phase*/) const {
    for (int64_t first = thread.number() * Stored::kLanes; first < count;
         first += thread.total() * Stored::kLanes) {
      const int lanes = Stored::count_at(first, count);
      const Stored result = fold_at(first, lanes).finish(op, input_count);
      for (int output = 0; output < output_count; ++output)
        result.write(outputs[output], first, lanes);
    }
  }

  // As in a binary counter, subtrees of equal size join as soon as there are two. Those that are
  // left at the end join from the right. The latest subtree stays in registers.
  RF_PORTABLE Values fold_at(int64_t first, int lanes) const {
    constexpr int kMostWaiting = 6;
    static_assert(1 << kMostWaiting == device::kMostFoldInputs);
    Values waiting[kMostWaiting];
    int depth = 0;
    Values latest = Values::start(Stored::read(inputs[0], first, lanes), op, scales[0]);
    Stored next{};
    if (input_count > 1) next = Stored::read(inputs[1], first, lanes);
    for (int input = 1; input < input_count; ++input) {
      const bool is_last = input + 1 == input_count;
      const Values own = Values::start(next, op, scales[input]);
      if (!is_last) next = Stored::read(inputs[input + 1], first, lanes);
      if (input % 2 == 0 && !is_last) {
        waiting[depth++] = latest;
        latest = own;
        continue;
      }
      Values left = latest;
      latest = own;
      for (int carries = input / 2;; carries /= 2) {
        latest = left.combine(latest, joining_op);
        if (is_last ? depth == 0 : carries % 2 == 0) break;
        left = waiting[--depth];
      }
    }
    return latest;
  }

  rf_op joining_op;
};

}  // namespace

void fold(Stream stream, const device::FoldArguments& arguments) {
  // Some ops differ from others only in how they start and finish.
  rf_op joining = arguments.op;
  if (joining == RF_AVG || joining == RF_PREMUL_SUM) joining = RF_SUM;
  if (joining >= RF_LAND && joining <= RF_LXOR) joining += RF_BAND - RF_LAND;
  const auto run = [&](auto arithmetic) {
    using Kernel = Fold<decltype(arithmetic)>;
    launch(stream, blocks_for(Kernel::Stored::packs_in(arguments.count)),
           Kernel{arguments, joining});
  };
  with_arithmetic(arguments.dtype, run);
  with_locations(arguments.dtype, run);
}

}  // namespace rf::cuda
