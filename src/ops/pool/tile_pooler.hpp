// Pools one tile in scratch, and moves its cells to and from the outputs.
#pragma once

#include <array>
#include <optional>

#include "kernels/pool/tile_routines.hpp"
#include "ops/call.hpp"
#include "ops/pool/along_lines.hpp"
#include "ops/pool/tile_copy.hpp"
#include "ops/pool/tiling.hpp"

namespace rf::ops::pool {

// Outputs, or taps, along each axis.
struct Ranges {
  TileSizes first;
  TileSizes count;
};

// Steps index through a box in row-major order. Returns false after the last.
bool advance(TileSizes& index, const TileSizes& begin, const TileSizes& end, const TileSizes& step);

class TilePooler {
 public:
  struct Scratch {
    std::byte* lowest;  // Gathers the pieces of a window, or else lets the cells move down.
    std::byte* cells;
    std::byte* spare;  // For the next step to fill.
  };

  // Where a tile's outputs lie among its cells.
  struct Frame {
    int64_t line;
    TileSizes strides;
    int64_t cells;
  };

  // Also fills in the planner's needs.
  TilePooler(const PoolProblem& problem, const Tiling& tiling, Planner& planner);

  [[nodiscard]] const Tiling& tiling() const { return tiling_; }
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] Frame frame_of(const TileSizes& outputs) const;

  // Takes the first kTileBuffers buffers.
  [[nodiscard]] Scratch scratch_in(std::byte* memory) const {
    return {memory, memory + buffer_bytes_, memory + (2 * buffer_bytes_)};
  }
  [[nodiscard]] std::byte* after_scratch(std::byte* memory) const {
    return memory + (kTileBuffers * buffer_bytes_);
  }

  // Leaves the maxima in scratch.cells, or returns false if all the taps are in the padding.
  bool pool(const std::byte* x, const Ranges& outputs, const Frame& frame, Scratch& scratch) const;

  // From scratch.cells, which it spoils.
  void write(const Buffers& buffers, const Ranges& outputs, const Frame& frame,
             const Scratch& scratch) const;

  // Brings what was written back to scratch.cells. Only for a tiling with chains.
  void read_back(const Buffers& buffers, const Ranges& outputs, const Frame& frame,
                 const Scratch& scratch) const;

 private:
  void find_passes(Planner& planner, kernels::KernelTraits traits);
  [[nodiscard]] TileSizes strides_of(const TileSizes& sizes, int64_t line) const;
  // From the tile to the tensor, whose pointer it moves to the first output.
  [[nodiscard]] Box output_box(const Ranges& outputs, const Frame& frame, int64_t width,
                               int64_t PoolStrides::* stride, std::byte*& tensor) const;
  bool pool_pieces(const std::byte* x, const Ranges& outputs, const Frame& frame,
                   Scratch& scratch) const;
  bool pool_piece(const std::byte* x, const Ranges& outputs, const Ranges& taps, int64_t line,
                  Scratch& scratch) const;
  void pool_across_lines(size_t axis, int64_t outer, const kernels::Sweep& sweep,
                         int64_t line_bytes, Scratch& scratch) const;
  void read_inputs(const std::byte* x, const Ranges& inputs, const TileSizes& strides,
                   int64_t margin, const Scratch& scratch) const;

  int64_t width_;
  kernels::KeyRule rule_;
  Tiling tiling_;
  int threads_;
  bool has_pieces_;
  int64_t buffer_bytes_;
  kernels::Transfer* encode_ = nullptr;
  kernels::Transfer* decode_ = nullptr;
  kernels::Transfer* copy_positions_ = nullptr;
  kernels::Transfer* read_positions_ = nullptr;
  kernels::AttachPositions* attach_ = nullptr;
  kernels::DetachPositions* detach_ = nullptr;
  std::array<kernels::PoolLines*, kTileDims> passes_{};
  std::array<bool, kTileDims> is_running_{};
  std::optional<AlongLines> along_lines_;
  kernels::MergeStreams* merge_ = nullptr;
};

}  // namespace rf::ops::pool
