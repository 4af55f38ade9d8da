// A tile's inputs are copied into scratch as keys, in the order that suits vectors. A maximum is
// separable, so each axis is then pooled in a pass of its own. Across lines a pass costs at most
// two reads of each cell, whatever the window. Along a line it costs one for each factor of four.
#include "ops/pool/tile_pooler.hpp"

#include <algorithm>
#include <utility>

#include "kernels/pool/cells.hpp"
#include "ops/pool/geometry.hpp"

namespace rf::ops::pool {

using kernels::Sweep;

bool advance(TileSizes& index, const TileSizes& begin, const TileSizes& end,
             const TileSizes& step) {
  for (size_t a = kTileDims; a-- > 0;) {
    index[a] += step[a];
    if (index[a] < end[a]) return true;
    index[a] = begin[a];
  }
  return false;
}

TilePooler::TilePooler(const PoolProblem& problem, const Tiling& tiling, Planner& planner)
    : width_(problem.width),
      rule_(kernels::key_rule(problem.dtype)),
      tiling_(tiling),
      threads_(static_cast<int>(std::min<int64_t>(threads_for(problem, planner), tiling.tasks))),
      has_pieces_(tiling.has_pieces()),
      buffer_bytes_(tiling.tile_bytes + kernels::kTileSlackBytes) {
  const auto width = static_cast<uint8_t>(width_);
  const auto cell_bytes = static_cast<uint8_t>(tiling.cell_bytes);
  encode_ = planner.kernel(kernels::kEncodeKeys, {.width = width});
  decode_ = planner.kernel(kernels::kDecodeKeys, {.width = width});
  if (problem.argmax) {
    const auto bits = static_cast<uint8_t>(8 * cell_bytes / 2);
    attach_ = planner.kernel(kernels::kAttachPositions, {.width = width, .offset_bits = bits});
    detach_ = planner.kernel(kernels::kDetachPositions, {.width = width, .offset_bits = bits});
    copy_positions_ = planner.kernel(kernels::kDecodeKeys, {.width = kPositionBytes});
    if (tiling.chains)
      read_positions_ = planner.kernel(kernels::kEncodeKeys, {.width = kPositionBytes});
  }
  find_passes(planner, {.width = cell_bytes});
  planner.needs.threads = threads_;
  planner.needs.worker_bytes = buffer_bytes_ * tiling.buffers();
}

void TilePooler::find_passes(Planner& planner, kernels::KernelTraits traits) {
  for (size_t a = 0; a < tiling_.line_axis; ++a) {
    const TileAxis& axis = tiling_.axes[a];
    const bool is_chained = tiling_.chains && tiling_.chains->axis == a;
    if (axis.window == 1 && (axis.tile == 1 || (axis.step == 1 && !is_chained))) continue;
    // The running maximum reads each input twice, and takes about two more steps per output.
    is_running_[a] = axis.piece > (2 * axis.step) + 2 && axis.tile > 2;
    passes_[a] = planner.kernel(
        is_running_[a] ? kernels::kPoolLinesRunning : kernels::kPoolLinesByTaps, traits);
  }
  if (tiling_.pools_lines()) along_lines_.emplace(planner, traits);
  if (has_pieces_) merge_ = planner.kernel(kernels::kMergeStreams, traits);
}

TilePooler::Frame TilePooler::frame_of(const TileSizes& outputs) const {
  int64_t bytes = tiling_.cell_bytes;
  for (size_t a = tiling_.line_axis; a < kTileDims; ++a) {
    bytes *= tiling_.axes[a].reach(outputs[a], tiling_.axes[a].piece);
  }
  const int64_t line = static_cast<int64_t>(round_up(bytes, kLineBytes)) / tiling_.cell_bytes;
  const TileSizes strides = strides_of(outputs, line);
  return {line, strides, strides[0] * outputs[0]};
}

// In cells.
TileSizes TilePooler::strides_of(const TileSizes& sizes, int64_t line) const {
  TileSizes strides;
  strides[kInnermost] = 1;
  for (size_t a = kInnermost; a > 0; --a) {
    strides[a - 1] = a == tiling_.line_axis ? line : strides[a] * sizes[a];
  }
  return strides;
}

bool TilePooler::pool(const std::byte* x, const Ranges& outputs, const Frame& frame,
                      Scratch& scratch) const {
  if (has_pieces_) return pool_pieces(x, outputs, frame, scratch);
  Ranges taps{};
  for (size_t a = 0; a < kTileDims; ++a) taps.count[a] = tiling_.axes[a].window;
  return pool_piece(x, outputs, taps, frame.line, scratch);
}

Box TilePooler::output_box(const Ranges& outputs, const Frame& frame, int64_t width,
                           int64_t PoolStrides::* stride, std::byte*& tensor) const {
  Box box;
  for (size_t a = 0; a < kTileDims; ++a) {
    const TileAxis& axis = tiling_.axes[a];
    // A line has been pooled at every column, so the steps are taken here.
    const int64_t step = a == tiling_.line_axis ? axis.step : 1;
    box[a] = {outputs.count[a], frame.strides[a] * step * width, axis.strides.*stride * width};
    tensor += outputs.first[a] * box[a].to;
  }
  return box;
}

void TilePooler::write(const Buffers& buffers, const Ranges& outputs, const Frame& frame,
                       const Scratch& scratch) const {
  const std::byte* keys = scratch.cells;
  if (detach_ != nullptr) {
    detach_(scratch.cells, frame.cells, scratch.spare);
    keys = scratch.spare;
    std::byte* argmax = buffers.argmax;
    const Box box = output_box(outputs, frame, kPositionBytes, &PoolStrides::argmax, argmax);
    copy_box(copy_positions_, kernels::signed_rule(kPositionBytes), kPositionBytes, box,
             scratch.cells, argmax);
  }
  std::byte* out = buffers.out;
  const Box box = output_box(outputs, frame, width_, &PoolStrides::out, out);
  copy_box(decode_, rule_, width_, box, keys, out);
}

void TilePooler::read_back(const Buffers& buffers, const Ranges& outputs, const Frame& frame,
                           const Scratch& scratch) const {
  const auto read = [&](kernels::Transfer* transfer, const kernels::KeyRule& rule, int64_t width,
                        int64_t PoolStrides::* stride, std::byte* from, std::byte* to) {
    Box box = output_box(outputs, frame, width, stride, from);
    for (kernels::CopyAxis& axis : box) std::swap(axis.from, axis.to);
    copy_box(transfer, rule, width, box, from, to);
  };
  read(encode_, rule_, width_, &PoolStrides::out, buffers.out,
       attach_ == nullptr ? scratch.cells : scratch.spare);
  if (attach_ == nullptr) return;
  attach_(rule_, scratch.spare, scratch.cells, {1, frame.cells, 1, 0, 0});
  read(read_positions_, kernels::signed_rule(kPositionBytes), kPositionBytes, &PoolStrides::argmax,
       buffers.argmax, scratch.spare);
  kernels::restore_positions(scratch.spare, frame.cells, tiling_.cell_bytes, scratch.cells);
}

bool TilePooler::pool_pieces(const std::byte* x, const Ranges& outputs, const Frame& frame,
                             Scratch& scratch) const {
  // Taps that are in the padding for the whole tile are left out.
  TileSizes begin;
  TileSizes end;
  TileSizes piece;
  for (size_t a = 0; a < kTileDims; ++a) {
    const TileAxis& axis = tiling_.axes[a];
    const int64_t first_start = (outputs.first[a] * axis.step) - axis.pad_before;
    const int64_t last_start = first_start + ((outputs.count[a] - 1) * axis.step);
    begin[a] = ceil_div(std::max<int64_t>(-last_start, 0), axis.dilation);
    end[a] = std::min(axis.window, ceil_div(axis.input - first_start, axis.dilation));
    if (begin[a] >= end[a]) return false;
    piece[a] = axis.piece;
  }
  Ranges taps{begin, {}};
  int64_t streams = 1;
  do {
    for (size_t a = 0; a < kTileDims; ++a) {
      taps.count[a] = std::min(piece[a], end[a] - taps.first[a]);
    }
    if (!pool_piece(x, outputs, taps, frame.line, scratch)) continue;
    merge_({scratch.cells, scratch.lowest}, std::exchange(streams, 2), scratch.lowest,
           frame.cells * tiling_.cell_bytes);
  } while (advance(taps.first, begin, end, piece));
  scratch.cells = scratch.lowest;
  return streams == 2;
}

// Leaves the maxima over these taps in scratch.cells, or returns false if all are in the padding.
bool TilePooler::pool_piece(const std::byte* x, const Ranges& outputs, const Ranges& taps,
                            int64_t line, Scratch& scratch) const {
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

void TilePooler::pool_across_lines(size_t axis, int64_t outer, const Sweep& sweep,
                                   int64_t line_bytes, Scratch& scratch) const {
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
void TilePooler::read_inputs(const std::byte* x, const Ranges& inputs, const TileSizes& strides,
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
    attach_(rule_, keys + (first_cell * width_), scratch.cells + (first_cell * tiling_.cell_bytes),
            {.rows = inputs.count[height],
             .row_keys = strides[height],
             .pixel_keys = strides[tiling_.width_axis],
             .first = position + (z * tiling_.axes[depth].position_stride),
             .row_stride = tiling_.axes[height].position_stride});
    if (++z == inputs.count[depth]) z = 0;
  }
}

}  // namespace rf::ops::pool
