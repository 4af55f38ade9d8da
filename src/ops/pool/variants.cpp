// The variants of max_pool, in the order of preference.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "kernels/pool/direct_routines.hpp"
#include "kernels/pool/tile_routines.hpp"
#include "ops/pool/geometry.hpp"
#include "ops/pool/methods.hpp"

namespace rf::ops {
namespace pool {
namespace {

class Nothing final : public Work {
 public:
  [[nodiscard]] bool run(const Buffers& /*buffers*/, const Team& /*team*/) const override {
    return true;
  }
};

bool is_empty(const PoolProblem& problem, const Planner& /*planner*/) { return problem.count == 0; }

std::unique_ptr<Work> plan_nothing(const PoolProblem& /*problem*/, Planner& /*planner*/) {
  return std::make_unique<Nothing>();
}

template <Adjacent Wanted>
bool has_adjacent(const PoolProblem& problem, const Planner& /*planner*/) {
  return problem.count != 0 && adjacent_in(problem) == Wanted;
}

int64_t pixel_bytes(const PoolProblem& problem) {
  return simplified(problem).channels.size * problem.width;
}

bool has_narrow_pixels(const PoolProblem& problem, const Planner& planner) {
  return has_adjacent<Adjacent::kChannels>(problem, planner) &&
         pixel_bytes(problem) <= kWidestPixelBytes;
}

bool pixels_would_waste_lines(const PoolProblem& problem, const Planner& /*planner*/) {
  const int64_t bytes = pixel_bytes(problem) * (problem.argmax ? 2 : 1);
  return 3 * bytes <= 2 * static_cast<int64_t>(round_up(bytes, kLineBytes));
}

// Transposing pays if vectors along a row would be part empty, or need several passes.
bool is_worth_transposing(const PoolProblem& problem, const Planner& /*planner*/) {
  const PooledAxis columns = simplified(problem).axes[kWidth];
  const int64_t lines = columns.window > kernels::kMostStreams ? 16 : 3;
  return pixel_bytes(problem) >= int64_t{kLineBytes} &&
         columns.input * problem.width <= lines * int64_t{kLineBytes};
}

template <bool (*Serves)(const PoolProblem&)>
bool served_by(const PoolProblem& problem, const Planner& /*planner*/) {
  return problem.count != 0 && Serves(simplified(problem));
}

// Windows that overlap make a direct kernel read each input again. Tiles read it once, but copy it.
bool rereads_little(int64_t taps, int64_t steps) {
  constexpr int64_t kMostReads = 4;
  constexpr int64_t kUnrolledTaps = 9;
  return taps == kUnrolledTaps || taps <= kMostReads * steps;
}

int64_t capped_step(const PooledAxis& axis) {
  return axis.output == 1 ? axis.window : std::min(axis.step, axis.window);
}

bool suits_small_pixels(const PoolProblem& problem, const Planner& /*planner*/) {
  const auto& [depth, rows, columns] = problem.axes;
  return rereads_little(depth.window * rows.window * columns.window,
                        capped_step(depth) * capped_step(rows) * capped_step(columns));
}

bool suits_small_rows(const PoolProblem& problem, const Planner& planner) {
  const auto [depth, rows, columns] = simplified(problem).axes;
  constexpr int64_t kShortestRowBytes = 3 * kernels::kRowVectorBytes;
  const int64_t pixel = columns.strides.x * problem.width;
  // Wide pixels are better taken one by one, unless vectors along the row are fuller.
  const bool wide = pixel >= int64_t{kLineBytes} && (columns.step > 1 || pixel % kLineBytes == 0);
  if (wide && suits_small_pixels(problem, planner)) return false;
  return columns.input * pixel >= kShortestRowBytes &&
         columns.output * pixel >= kernels::kRowVectorBytes &&
         rereads_little(depth.window * rows.window, capped_step(depth) * capped_step(rows)) &&
         rereads_little(columns.window, capped_step(columns));
}

template <LineOf Line>
std::unique_ptr<Work> plan_lines_of(const PoolProblem& problem, Planner& planner) {
  return plan_tiles(problem, Line, planner);
}

std::unique_ptr<Work> plan_strided(const PoolProblem& problem, Planner& planner) {
  const PoolProblem simple = simplified(problem);
  const bool channels_are_nearer =
      pixel_bytes(problem) >= int64_t{kLineBytes} &&
      std::abs(simple.channels.strides.x) < std::abs(simple.axes[kWidth].strides.x);
  return plan_tiles(problem, channels_are_nearer ? LineOf::kChannels : LineOf::kColumns, planner);
}

constexpr auto kVariants = std::to_array<Variant<PoolProblem>>({
    {{"empty", "there is no output", "max_pool --x 0x3x8x8 --window 2x2"},
     is_empty,
     nullptr,
     plan_nothing},
    {{"global_runs", "one window per plane, channels first", "max_pool --x 32x2048x7x7 --global 2"},
     served_by<serves_global_runs>,
     nullptr,
     plan_global_runs},
    {{"global_pixels", "one window per plane, channels last",
      "max_pool --x 32x7x7x2048 --global 2 --channels-last"},
     served_by<serves_global_pixels>,
     nullptr,
     plan_global_pixels},
    {{"small_rows", "small window: the rows under it are merged, then pooled along their length",
      "max_pool --x 32x64x112x112 --window 3x3 --strides 2x2 --pads 1x1"},
     served_by<serves_small_rows>,
     suits_small_rows,
     plan_small_rows},
    {{"small_pixels", "small window, channels last: each output straight from its taps",
      "max_pool --x 32x112x112x64 --window 3x3 --strides 2x2 --pads 1x1 --channels-last"},
     served_by<serves_small_pixels>,
     suits_small_pixels,
     plan_small_pixels},
    {{"pixel_tiles", "few channels, last: one pass per axis, with vectors along the row",
      "max_pool --x 16x224x224x3 --window 5x5 --strides 1x1 --channels-last"},
     has_narrow_pixels,
     pixels_would_waste_lines,
     plan_lines_of<LineOf::kPixels>},
    {{"channel_tiles", "channels last: one pass per axis, with vectors across the channels",
      "max_pool --x 8x20x20x256 --window 13x13 --strides 1x1 --pads 6x6 --channels-last"},
     has_adjacent<Adjacent::kChannels>,
     nullptr,
     plan_lines_of<LineOf::kChannels>},
    {{"transposed_tiles", "small planes: one pass per axis, with vectors across the planes",
      "max_pool --x 8x256x20x20 --window 13x13 --strides 1x1 --pads 6x6"},
     has_adjacent<Adjacent::kColumns>,
     is_worth_transposing,
     plan_lines_of<LineOf::kChannels>},
    {{"row_tiles", "large planes: one pass per axis, with vectors along the row",
      "max_pool --x 1x3x1080x1920 --window 15x15 --strides 1x1 --padding same"},
     has_adjacent<Adjacent::kColumns>,
     nullptr,
     plan_lines_of<LineOf::kColumns>},
    {{"strided", "any strides: elements are copied into tiles one by one",
      "max_pool --x 8x16x64x64 --x-strides 131072,8192,128,2 --window 3x3"},
     has_adjacent<Adjacent::kNone>,
     nullptr,
     plan_strided},
});

}  // namespace
}  // namespace pool

std::span<const Variant<PoolProblem>> pool_variants() { return pool::kVariants; }

}  // namespace rf::ops
