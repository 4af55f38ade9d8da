// Starts from one tile, and keeps halving whichever side adds the least work for the room that it
// frees, until a tile fits the first cache. The cheapest tiling on the way is chosen. If its tiles
// overlap much, the same search is tried with chains along each axis.
#include "ops/pool/tiling.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <utility>

#include "ops/pool/geometry.hpp"

namespace rf::ops::pool {
namespace {

// Costs are in bytes of tile that take as long to work through.
constexpr double kCostOfTile = 2048;
constexpr double kCostOfBreakingARun = 48;
constexpr double kCostOfSweep = 0.2;  // For each byte, along a line.
constexpr double kSlowdownOfChains = 1.6;
constexpr double kSlowdownOfChainsWithArgmax = 2.1;
constexpr double kSlowdownOfPieces = 1.25;
constexpr double kSlowdownHalfInFirstLevel = 1.1;
constexpr double kSlowdownInSecondLevel = 1.3;
constexpr double kSlowdownBeyondSecondLevel = 1.75;

constexpr double kNever = std::numeric_limits<double>::infinity();

// In floating point, since the first tiles that are tried may be of any size.
struct Estimate {
  double tile_bytes;
  double tasks;
  double work;
};

Estimate estimate(const Tiling& tiling, int64_t width) {
  double lines = 1;
  auto line_bytes = static_cast<double>(tiling.cell_bytes);
  double tiles = 1;
  double repeats = tiling.has_pieces() ? kSlowdownOfPieces : 1;
  double breaks = 1;
  for (size_t a = 0; a < kTileDims; ++a) {
    const TileAxis& axis = tiling.axes[a];
    const int64_t reach = axis.reach(axis.tile, axis.piece);
    const auto stored = static_cast<double>(
        a >= tiling.line_axis ? reach : std::max(std::min(reach, axis.input), axis.tile));
    (a >= tiling.line_axis ? line_bytes : lines) *= stored;
    const bool is_chained = tiling.chains && tiling.chains->axis == a;
    if (axis.tile == axis.output && axis.piece == axis.window && !is_chained) continue;
    tiles *= static_cast<double>(ceil_div(axis.output, axis.tile));
    repeats *= static_cast<double>(ceil_div(axis.window, axis.piece));
    const int64_t stride_bytes = std::max<int64_t>(std::abs(axis.strides.x), 1) * width;
    breaks += kCostOfBreakingARun / (stored * static_cast<double>(stride_bytes));
  }
  if (line_bytes <= kFixedScratchBytes) {
    line_bytes = static_cast<double>(round_up(static_cast<size_t>(line_bytes), kLineBytes));
  }
  const double bytes = lines * line_bytes;
  const uint64_t swept = tiling.pools_lines() ? tiling.axes[tiling.line_axis].piece : 1;
  const auto sweeps = (std::bit_width(swept - 1) + 1) / 2;
  const double passes =
      breaks +
      (kCostOfSweep * static_cast<double>(std::max<int64_t>(static_cast<int64_t>(sweeps) - 2, 0)));
  const double work = tiles * repeats * ((bytes * passes) + kCostOfTile);
  if (!tiling.chains) return {bytes, tiles, work};

  // A block pools a window's links, and one more for each further link of outputs.
  const Chains& chains = *tiling.chains;
  const TileAxis& axis = tiling.axes[chains.axis];
  const int64_t links = ceil_div(chains.outputs, chains.period);
  const int64_t blocks = ceil_div(links, chains.links);
  const int64_t inside =
      std::min(blocks * chains.links, links + ceil_div(axis.input, chains.period * axis.step));
  const double slowed = tiling.cell_bytes > width ? kSlowdownOfChainsWithArgmax : kSlowdownOfChains;
  return {bytes, tiles * static_cast<double>(blocks),
          slowed * work * static_cast<double>(inside + links - blocks)};
}

// Returns false if nothing can be halved.
bool halve_cheapest(Tiling& tiling, int64_t width, Estimate& current) {
  // Halving may free nothing at first, while a tile still reaches the whole input.
  constexpr double kLeastFreed = 0.01;
  int64_t* best_side = nullptr;
  int64_t best_half = 0;
  double best_price = kNever;
  const Estimate before = current;
  const auto consider = [&](int64_t& side, int64_t unit) {
    if (side <= unit) return;
    const int64_t half = ceil_div(side, 2 * unit) * unit;
    const int64_t whole = std::exchange(side, half);
    const Estimate after = estimate(tiling, width);
    side = whole;
    const double price = ((after.work / before.work) - 1) /
                         std::max(1 - (after.tile_bytes / before.tile_bytes), kLeastFreed);
    if (price >= best_price) return;
    best_side = &side;
    best_half = half;
    best_price = price;
    current = after;
  };
  for (size_t a = 0; a <= tiling.line_axis; ++a) {
    const bool channel_line = a == tiling.line_axis && !tiling.pools_lines();
    consider(tiling.axes[a].tile, channel_line ? int64_t{kLineBytes} / width : 1);
    consider(tiling.axes[a].piece, 1);
  }
  if (best_side != nullptr) *best_side = best_half;
  return best_side != nullptr;
}

Tiling one_tile(const PoolProblem& problem, LineOf line, int64_t cell_bytes) {
  const auto planes = [](const PlaneAxis& axis) {
    return TileAxis{{.input = axis.size, .output = axis.size, .strides = axis.strides}};
  };
  const auto& [depth, height, width] = problem.axes;
  Tiling tiling{{planes(problem.batch), TileAxis{depth, height.input * width.input},
                 TileAxis{height, width.input}, TileAxis{width, 1}, planes(problem.channels)},
                line == LineOf::kPixels ? kInnermost - 1 : kInnermost,
                line == LineOf::kColumns ? kInnermost : kInnermost - 1,
                cell_bytes,
                0,
                0,
                std::nullopt};
  if (line == LineOf::kColumns) {
    std::rotate(tiling.axes.begin() + 1, tiling.axes.end() - 1, tiling.axes.end());
  }
  for (TileAxis& axis : tiling.axes) {
    axis.tile = axis.output;
    axis.piece = axis.window;
  }
  return tiling;
}

// A pass reads one buffer and writes another.
double slowdown(double tile_bytes, const CacheSizes& caches) {
  if (2 * tile_bytes <= static_cast<double>(caches.first_level)) return 1;
  if (tile_bytes <= static_cast<double>(caches.first_level)) return kSlowdownHalfInFirstLevel;
  if (4 * tile_bytes <= static_cast<double>(caches.second_level)) return kSlowdownInSecondLevel;
  return kSlowdownBeyondSecondLevel;
}

struct Choice {
  Tiling tiling;
  double time = kNever;
};

Choice cheapest_from(Tiling tiling, int64_t width, int threads, const CacheSizes& caches) {
  const size_t largest = (kFixedScratchBytes / tiling.buffers()) - kPageBytes;
  const auto limit = static_cast<double>(std::clamp(caches.last_level, kPageBytes, largest));
  Estimate current = estimate(tiling, width);
  Choice best{tiling};
  do {
    if (current.tile_bytes > limit) continue;
    const double slowed = slowdown(current.tile_bytes, caches);
    const double idle_threads = threads == 1 ? 0 : threads / 2.0;
    const double time = slowed * current.work * (1 + (idle_threads / current.tasks));
    if (time < best.time) {
      best = {tiling, time};
      best.tiling.tile_bytes = static_cast<int64_t>(current.tile_bytes);
      best.tiling.tasks = static_cast<int64_t>(current.tasks);
    }
    if (slowed == 1 && (!tiling.chains || current.tasks >= threads)) break;
  } while (halve_cheapest(tiling, width, current));
  return best;
}

// Every link also pools the taps that are left over, so this finds a multiple of `taps`, a little
// below `most`, that leaves few.
int64_t evenest_multiple(int64_t window, int64_t taps, int64_t most) {
  constexpr int64_t kMostTries = 64;
  const int64_t highest = most - (most / 16);
  int64_t best = highest;
  for (int64_t multiple = highest - std::min(most / 4, kMostTries); multiple < highest;
       ++multiple) {
    if (window % (multiple * taps) < window % (best * taps)) best = multiple;
  }
  return best;
}

// A period must move a window by a whole number of taps. Longer ones are tried while they gain.
Choice cheapest_chains(const Tiling& whole, size_t a, int64_t width, int threads,
                       const CacheSizes& caches) {
  const TileAxis& axis = whole.axes[a];
  const int64_t common = std::gcd(axis.step, axis.dilation);
  Choice best{whole};
  const int64_t least_period = axis.dilation / common;
  const int64_t least_taps = axis.step / common;
  for (int64_t most = 1; most * least_period < axis.output && 2 * most * least_taps <= axis.window;
       most *= 4) {
    const int64_t multiple = evenest_multiple(axis.window, least_taps, most);
    const int64_t period = multiple * least_period;
    const int64_t taps = multiple * least_taps;
    Tiling tiling = whole;
    tiling.chains = Chains{a, period, axis.window / taps, axis.output};
    TileAxis& link = tiling.axes[a];
    link.tile = link.output = period;
    link.piece = link.window = taps + (axis.window % taps);
    const Choice choice = cheapest_from(tiling, width, threads, caches);
    if (choice.time >= best.time) break;
    best = choice;
  }
  return best;
}

}  // namespace

bool Tiling::has_pieces() const {
  return std::ranges::any_of(axes, [](const TileAxis& axis) { return axis.piece < axis.window; });
}

Tiling choose_tiling(const PoolProblem& problem, LineOf line, int64_t cell_bytes, int threads,
                     const CacheSizes& caches) {
  const Tiling whole = one_tile(problem, line, cell_bytes);
  Choice best = cheapest_from(whole, problem.width, threads, caches);
  if (best.tiling.tasks == 1 && !best.tiling.has_pieces()) return best.tiling;
  // Chains pool everything twice.
  if (best.time <= 2 * kSlowdownOfChains * estimate(whole, problem.width).work) return best.tiling;
  for (size_t a = 0; a < kTileDims; ++a) {
    const Choice chained = cheapest_chains(whole, a, problem.width, threads, caches);
    if (chained.time < best.time) best = chained;
  }
  return best.tiling;
}

}  // namespace rf::ops::pool
