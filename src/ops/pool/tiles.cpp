// Pooling in tiles, for any window and any strides.
//
// A tile's inputs are copied into scratch as keys, in the order that suits vectors. A maximum is
// separable, so each axis is then pooled in a pass of its own. Across lines a pass costs at most
// two reads of each cell, whatever the window. Along a line it costs one for each factor of four.
#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "kernels/pool/tile_routines.hpp"
#include "ops/pool/along_lines.hpp"
#include "ops/pool/geometry.hpp"
#include "ops/pool/methods.hpp"
#include "ops/pool/tile_copy.hpp"

namespace rf::ops::pool {
namespace {

using kernels::Sweep;

// Outputs, or taps, along each axis.
struct Ranges {
  TileSizes first;
  TileSizes count;
};

// Steps index through a box in row-major order. Returns false after the last.
bool advance(TileSizes& index, const TileSizes& begin, const TileSizes& end,
             const TileSizes& step) {
  for (size_t a = kTileDims; a-- > 0;) {
    index[a] += step[a];
    if (index[a] < end[a]) return true;
    index[a] = begin[a];
  }
  return false;
}

class Tiles final : public Work {
 public:
  Tiles(const PoolProblem& problem, LineOf line, Planner& planner)
      : width_(problem.width),
        rule_(kernels::key_rule(problem.dtype)),
        threads_(threads_for(problem, planner)) {
    const auto width = static_cast<uint8_t>(width_);
    encode_ = planner.kernel(kernels::kEncodeKeys, {.width = width});
    decode_ = planner.kernel(kernels::kDecodeKeys, {.width = width});
    uint8_t cell_bytes = width;
    if (problem.argmax) {
      const uint8_t bits = width == kPositionBytes ? 64 : planner.offset_bits(plane_cells(problem));
      attach_ = planner.kernel(kernels::kAttachPositions, {.width = width, .offset_bits = bits});
      detach_ = planner.kernel(kernels::kDetachPositions, {.width = width, .offset_bits = bits});
      copy_positions_ = planner.kernel(kernels::kDecodeKeys, {.width = kPositionBytes});
      cell_bytes = 2 * bits / 8;
    }
    tiling_ = choose_tiling(problem, line, cell_bytes, threads_, planner.machine().caches);
    find_passes(planner, {.width = cell_bytes});
    buffer_bytes_ = tiling_.tile_bytes + kernels::kTileSlackBytes;
    planner.needs.threads = threads_ = static_cast<int>(std::min<int64_t>(threads_, tiling_.tiles));
    planner.needs.worker_bytes = buffer_bytes_ * kTileBuffers;
  }

  [[nodiscard]] bool run(const Buffers& buffers, const Team& team) const override {
    TileSizes outputs;
    TileSizes tile;
    for (size_t a = 0; a < kTileDims; ++a) {
      outputs[a] = tiling_.axes[a].output;
      tile[a] = tiling_.axes[a].tile;
    }
    for_each_range(team, threads_, tiling_.tiles, [&](int64_t begin, int64_t end, int worker) {
      Ranges part{};
      int64_t rest = begin;
      for (size_t a = kInnermost; rest != 0; rest /= parts_of(outputs[a], tile[a]), --a) {
        part.first[a] = rest % parts_of(outputs[a], tile[a]) * tile[a];
      }
      for (int64_t index = begin; index < end; ++index, advance(part.first, {}, outputs, tile)) {
        for (size_t a = 0; a < kTileDims; ++a) {
          part.count[a] = std::min(tile[a], outputs[a] - part.first[a]);
        }
        pool_tile(buffers, part, team.worker_scratch(worker));
      }
    });
    return true;
  }

 private:
  struct Scratch {
    std::byte* lowest;  // Gathers the pieces of a window, or else lets the cells move down.
    std::byte* cells;
    std::byte* spare;  // For the next step to fill.
  };

  void find_passes(Planner& planner, kernels::KernelTraits traits) {
    for (size_t a = 0; a < tiling_.line_axis; ++a) {
      const TileAxis& axis = tiling_.axes[a];
      if (axis.window == 1 && axis.step == 1) continue;
      // The running maximum reads each input twice, and takes about two more steps per output.
      is_running_[a] = axis.piece > (2 * axis.step) + 2 && axis.tile > 2;
      passes_[a] = planner.kernel(
          is_running_[a] ? kernels::kPoolLinesRunning : kernels::kPoolLinesByTaps, traits);
    }
    has_pieces_ = tiling_.has_pieces();
    if (tiling_.pools_lines()) along_lines_.emplace(planner, traits);
    if (has_pieces_) merge_ = planner.kernel(kernels::kMergeStreams, traits);
  }

  // The cells in a line of a tile with these outputs.
  [[nodiscard]] int64_t line_cells(const TileSizes& outputs) const {
    int64_t bytes = tiling_.cell_bytes;
    for (size_t a = tiling_.line_axis; a < kTileDims; ++a) {
      bytes *= tiling_.axes[a].reach(outputs[a], tiling_.axes[a].piece);
    }
    return static_cast<int64_t>(round_up(bytes, kLineBytes)) / tiling_.cell_bytes;
  }

  // In cells.
  [[nodiscard]] TileSizes strides_of(const TileSizes& sizes, int64_t line) const {
    TileSizes strides;
    strides[kInnermost] = 1;
    for (size_t a = kInnermost; a > 0; --a) {
      strides[a - 1] = a == tiling_.line_axis ? line : strides[a] * sizes[a];
    }
    return strides;
  }

  void pool_tile(const Buffers& buffers, const Ranges& outputs, std::byte* memory) const {
    Scratch scratch{memory, memory + buffer_bytes_, memory + (2 * buffer_bytes_)};
    const int64_t line = line_cells(outputs.count);
    const TileSizes strides = strides_of(outputs.count, line);
    const int64_t cells = strides[0] * outputs.count[0];
    if (has_pieces_) {
      pool_pieces(buffers.x, outputs, line, scratch,
                  {scratch.lowest, static_cast<size_t>(cells * tiling_.cell_bytes)});
      scratch.cells = scratch.lowest;
    } else {
      Ranges taps{};
      for (size_t a = 0; a < kTileDims; ++a) taps.count[a] = tiling_.axes[a].window;
      pool_piece(buffers.x, outputs, taps, line, scratch);
    }

    // A line has been pooled at every column, so the steps are taken here.
    const auto write = [&](kernels::Transfer* transfer, const kernels::KeyRule& rule, int64_t width,
                           const std::byte* from, std::byte* to, int64_t PoolStrides::* stride) {
      Box box;
      for (size_t a = 0; a < kTileDims; ++a) {
        const TileAxis& axis = tiling_.axes[a];
        const int64_t step = a == tiling_.line_axis ? axis.step : 1;
        box[a] = {outputs.count[a], strides[a] * step * width, axis.strides.*stride * width};
        to += outputs.first[a] * box[a].to;
      }
      copy_box(transfer, rule, width, box, from, to);
    };
    if (detach_ != nullptr) {
      detach_(scratch.cells, cells, scratch.spare);
      write(copy_positions_, kernels::signed_rule(kPositionBytes), kPositionBytes, scratch.cells,
            buffers.argmax, &PoolStrides::argmax);
      scratch.cells = scratch.spare;
    }
    write(decode_, rule_, width_, scratch.cells, buffers.out, &PoolStrides::out);
  }

  void pool_pieces(const std::byte* x, const Ranges& outputs, int64_t line, Scratch& scratch,
                   std::span<std::byte> best) const {
    // Taps that are in the padding for the whole tile are left out.
    TileSizes begin;
    TileSizes end;
    TileSizes piece;
    for (size_t a = 0; a < kTileDims; ++a) {
      const TileAxis& axis = tiling_.axes[a];
      const int64_t first_start = (outputs.first[a] * axis.step) - axis.pad_before;
      const int64_t last_start = first_start + ((outputs.count[a] - 1) * axis.step);
      begin[a] = parts_of(std::max<int64_t>(-last_start, 0), axis.dilation);
      end[a] = std::min(axis.window, parts_of(axis.input - first_start, axis.dilation));
      piece[a] = axis.piece;
    }
    Ranges taps{begin, {}};
    int64_t streams = 1;
    do {
      for (size_t a = 0; a < kTileDims; ++a) {
        taps.count[a] = std::min(piece[a], end[a] - taps.first[a]);
      }
      if (!pool_piece(x, outputs, taps, line, scratch)) continue;
      merge_({scratch.cells, best.data()}, std::exchange(streams, 2), best.data(),
             std::ssize(best));
    } while (advance(taps.first, begin, end, piece));
  }

  // Leaves the maxima over these taps in scratch.cells, or returns false if all are in the padding.
  bool pool_piece(const std::byte* x, const Ranges& outputs, const Ranges& taps, int64_t line,
                  Scratch& scratch) const {
    std::array<Sweep, kTileDims> sweeps;
    Ranges inputs;
    for (size_t a = 0; a < kTileDims; ++a) {
      const TileAxis& axis = tiling_.axes[a];
      const int64_t start =
          (outputs.first[a] * axis.step) + (taps.first[a] * axis.dilation) - axis.pad_before;
      const int64_t end = start + axis.reach(outputs.count[a], taps.count[a]);
      inputs.first[a] = std::max<int64_t>(start, 0);
      inputs.count[a] = std::min(end, axis.input) - inputs.first[a];
      if (inputs.count[a] <= 0) return false;
      sweeps[a] = {inputs.count[a], outputs.count[a], start - inputs.first[a],
                   taps.count[a],   axis.step,        axis.dilation};
    }
    const TileSizes strides = strides_of(inputs.count, line);
    read_inputs(x, inputs, strides, -sweeps[tiling_.line_axis].start, scratch);

    int64_t lines = 1;
    for (size_t a = 0; a < tiling_.line_axis; lines *= outputs.count[a++]) {
      if (passes_[a] == nullptr) continue;
      pool_across_lines(a, lines, sweeps[a], strides[a] * tiling_.cell_bytes, scratch);
    }
    if (along_lines_) {
      along_lines_->pool(scratch.cells, lines, line * tiling_.cell_bytes, sweeps[tiling_.line_axis],
                         strides[tiling_.line_axis] * tiling_.cell_bytes);
    }
    return true;
  }

  void pool_across_lines(size_t axis, int64_t outer, const Sweep& sweep, int64_t line_bytes,
                         Scratch& scratch) const {
    // Outputs that trail their inputs in the same buffer take half the cache.
    const int64_t lag = (outer == 1 ? -sweep.start : 2 * sweep.inputs) * line_bytes;
    const bool trails = is_running_[axis] && !has_pieces_ && sweep.dilation == 1 &&
                        sweep.outputs <= sweep.inputs && scratch.cells < scratch.spare &&
                        lag <= scratch.cells - scratch.lowest;
    std::byte* from = scratch.cells;
    scratch.cells = trails ? from - lag : std::exchange(scratch.spare, from);
    passes_[axis](from, scratch.cells, outer, sweep, line_bytes);
  }

  // Each line starts with `margin` columns of padding.
  void read_inputs(const std::byte* x, const Ranges& inputs, const TileSizes& strides,
                   int64_t margin, const Scratch& scratch) const {
    Box box;
    int64_t position = -margin;
    for (size_t a = 0; a < kTileDims; ++a) {
      box[a] = {inputs.count[a], tiling_.axes[a].strides.x * width_, strides[a] * width_};
      x += inputs.first[a] * box[a].from;
      position += inputs.first[a] * tiling_.axes[a].position_stride;
    }
    std::byte* keys = attach_ == nullptr ? scratch.cells : scratch.spare;
    copy_box(encode_, rule_, width_, box, x, keys + (margin * box[tiling_.line_axis].to));
    if (attach_ == nullptr) return;

    const size_t height = tiling_.width_axis - 1;
    const size_t depth = height - 1;
    const int64_t slices = strides[0] * inputs.count[0] / strides[depth];
    for (int64_t slice = 0, z = 0; slice < slices; ++slice) {
      const int64_t first_cell = slice * strides[depth];
      attach_(rule_, keys + (first_cell * width_),
              scratch.cells + (first_cell * tiling_.cell_bytes),
              {.rows = inputs.count[height],
               .row_keys = strides[height],
               .pixel_keys = strides[tiling_.width_axis],
               .first = position + (z * tiling_.axes[depth].position_stride),
               .row_stride = tiling_.axes[height].position_stride});
      if (++z == inputs.count[depth]) z = 0;
    }
  }

  int64_t width_;
  kernels::KeyRule rule_;
  int threads_;
  Tiling tiling_{};
  bool has_pieces_ = false;
  int64_t buffer_bytes_ = 0;
  kernels::Transfer* encode_ = nullptr;
  kernels::Transfer* decode_ = nullptr;
  kernels::Transfer* copy_positions_ = nullptr;
  kernels::AttachPositions* attach_ = nullptr;
  kernels::DetachPositions* detach_ = nullptr;
  std::array<kernels::PoolLines*, kTileDims> passes_{};
  std::array<bool, kTileDims> is_running_{};
  std::optional<AlongLines> along_lines_;
  kernels::MergeStreams* merge_ = nullptr;
};

}  // namespace

std::unique_ptr<Work> plan_tiles(const PoolProblem& problem, LineOf line, Planner& planner) {
  return std::make_unique<Tiles>(simplified(problem), line, planner);
}

}  // namespace rf::ops::pool
