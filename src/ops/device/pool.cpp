// The max-pooling of a device.
#include <algorithm>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "ops/device/work.hpp"

namespace rf::ops {
namespace on_device {
namespace {

using device::Divisor;

device::Ordering ordering_of(rf_dtype dtype) {
  const DtypeInfo& type = *find_dtype(dtype);
  const uint64_t sign = uint64_t{1} << (8 * type.size - 1);
  const auto of_float = [&](uint64_t largest, uint64_t nan) {
    return device::Ordering{sign, sign | (sign - 1), sign, sign - 1, largest, nan};
  };
  // clang-format off
  switch (dtype) {
    case RF_F8E4M3FN: return of_float(0x7E, 0x7F);
    case RF_F8E5M2: return of_float(0x7C, 0x7E);
    case RF_F16: return of_float(0x7C00, 0x7E00);
    case RF_BF16: return of_float(0x7F80, 0x7FC0);
    case RF_F32: return of_float(0x7F800000, 0x7FC00000);
    case RF_F64: return of_float(0x7FF0000000000000, 0x7FF8000000000000);
    // Like NaNs, all true bytes are equal and greatest, and come out in one form.
    case RF_BOOL: return {0, 0, 0, 0xFF, 0, 1};
    default: break;
  }
  // clang-format on
  const uint64_t flip = type.type_class == TypeClass::kSigned ? sign : 0;
  return {flip, flip, flip, 0, 0, 0};
}

device::PoolAxis describe_axis(const PooledAxis& axis) {
  return {Divisor(axis.output), Divisor(axis.window), axis.input,     axis.step,
          axis.dilation,        axis.pad_before,      axis.strides.x, axis.strides.out,
          axis.strides.argmax};
}

PooledAxis unpooled(const PlaneAxis& axis) {
  return {.input = axis.size, .output = axis.size, .strides = axis.strides};
}

// As a float, since padding lets it overflow.
double window_cells(const PoolProblem& problem) {
  double cells = 1;
  for (const PooledAxis& axis : problem.axes) cells *= static_cast<double>(axis.window);
  return cells;
}

bool has_channels_last(const PoolProblem& problem) {
  const auto is_further = [&](const PooledAxis& axis) {
    return axis.input == 1 || std::abs(axis.strides.x) > std::abs(problem.channels.strides.x);
  };
  return problem.channels.size > 1 && std::ranges::all_of(problem.axes, is_further);
}

int64_t largest_offset(const PoolProblem& problem) {
  Reach x;
  Reach out;
  Reach argmax;
  int64_t inputs = 1;
  int64_t largest = std::max(problem.count, static_cast<int64_t>(window_cells(problem)));
  const auto [depth, height, width] = problem.axes;
  for (const PooledAxis& axis :
       {unpooled(problem.batch), unpooled(problem.channels), depth, height, width}) {
    x.add(axis.input, axis.strides.x);
    out.add(axis.output, axis.strides.out);
    argmax.add(axis.output, axis.strides.argmax);
    inputs *= axis.input;
    largest = std::max(largest,
                       axis.pad_before + (axis.output * axis.step) + (axis.window * axis.dilation));
  }
  return std::max({largest, inputs, x.count(), out.count(), argmax.count()});
}

class Pool final : public DeviceWork {
 public:
  Pool(const PoolProblem& problem, const Planner& planner, int splits) {
    // Threads visit padding too, and a kernel cannot be stopped.
    constexpr double kMostWindowCells = 0x1p36;
    if (window_cells(problem) > kMostWindowCells) {
      throw Error(RF_ERROR_UNSUPPORTED, "on a device, a window may have at most 2^36 cells");
    }
    arguments_.batch = describe_axis(unpooled(problem.batch));
    arguments_.channels = describe_axis(unpooled(problem.channels));
    std::ranges::transform(problem.axes, arguments_.axes, describe_axis);
    arguments_.has_channels_last = has_channels_last(problem);
    arguments_.splits = splits;
    arguments_.width = static_cast<int>(problem.width);
    arguments_.has_long_offsets = planner.offset_bits(largest_offset(problem)) == 64;
    arguments_.ordering = ordering_of(problem.dtype);
  }

 private:
  void launch(const device::Runtime& runtime, const Buffers& buffers) const override {
    device::PoolArguments arguments = arguments_;
    arguments.x = buffers.x;
    arguments.out = buffers.out;
    arguments.argmax = reinterpret_cast<int64_t*>(buffers.argmax);
    runtime.pool(buffers.stream, arguments);
  }

  device::PoolArguments arguments_{};
};

// About as many as a device runs at once.
constexpr int64_t kResidentThreads = 256 << 10;
constexpr int kWarp = 32;

template <bool ChannelsLast>
bool has_layout(const PoolProblem& problem, const Planner& /*planner*/) {
  return problem.count != 0 && has_channels_last(problem) == ChannelsLast;
}

// With channels last, threads that work alone already read neighbours, and may merely be too few.
bool suits_sharing(const PoolProblem& problem, const Planner& /*planner*/) {
  const PooledAxis& row = problem.axes.back();
  const bool reads_apart =
      !has_channels_last(problem) && (row.output == 1 || row.step >= kWarp / 4);
  return window_cells(problem) >= kWarp && (reads_apart || problem.count < kResidentThreads);
}

std::unique_ptr<Work> plan_shared(const PoolProblem& problem, Planner& planner) {
  const int fewest = has_channels_last(problem) ? 8 : kWarp;
  const bool wants_more =
      problem.count < kResidentThreads / fewest && window_cells(problem) >= 32 * fewest;
  return std::make_unique<Pool>(problem, planner, wants_more ? 8 * fewest : fewest);
}

std::unique_ptr<Work> plan_alone(const PoolProblem& problem, Planner& planner) {
  return std::make_unique<Pool>(problem, planner, 0);
}

constexpr auto kPools = std::to_array<Variant<PoolProblem>>({
    {{"cuda_empty", "there is no output", "max_pool --x 0x64x112x112 --window 3x3 --memory cuda"},
     [](const PoolProblem& problem, const Planner&) { return problem.count == 0; },
     nullptr,
     plan_nothing},
    {{"cuda_large_pixels", "large window, channels last: several threads share each output",
      "max_pool --x 8x56x56x256 --window 56x56 --channels-last --memory cuda"},
     has_layout<true>,
     suits_sharing,
     plan_shared},
    {{"cuda_large_rows", "large window, channels first: a warp or a block for each output",
      "max_pool --x 64x256x56x56 --window 56x56 --memory cuda"},
     has_layout<false>,
     suits_sharing,
     plan_shared},
    {{"cuda_small_pixels", "channels last: a thread for up to 16 bytes of an output's channels",
      "max_pool --x 256x112x112x64 --window 3x3 --strides 2x2 --channels-last --memory cuda"},
     has_layout<true>,
     nullptr,
     plan_alone},
    {{"cuda_small_rows", "channels first: a thread for each output",
      "max_pool --x 256x64x112x112 --window 3x3 --strides 2x2 --memory cuda"},
     has_layout<false>,
     nullptr,
     plan_alone},
});

}  // namespace
}  // namespace on_device

std::span<const Variant<PoolProblem>> device_pool_variants() { return on_device::kPools; }

}  // namespace rf::ops
