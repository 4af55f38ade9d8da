// Max-pooling. Elements are compared as unsigned keys, so the kernels know only their width.
#include <type_traits>

#include "cuda/pack.hpp"

namespace rf::cuda {
namespace {

using device::Divisor;
using device::PoolAxis;

// Word is an element's bits. A thread has Lanes adjacent channels.
template <typename Word, typename Offset, int Lanes>
struct Pool : device::PoolArguments {
  using Words = Pack<Word, Lanes>;
  using Key = std::conditional_t<sizeof(Word) == 8, uint64_t, uint32_t>;

  struct Window {
    Offset x;  // Of its plane.
    Offset out;
    Offset argmax;
    Offset starts[RF_MAX_POOL_DIMS];
    int lanes;
  };
  struct Best {
    Key key;
    Offset position;  // -1 until it has seen a cell.
  };

  [[nodiscard]] RF_PORTABLE Key key_of(Word bits) const {
    if ((bits & static_cast<Key>(ordering.magnitude)) > static_cast<Key>(ordering.largest)) {
      return static_cast<Word>(~Word());
    }
    const bool is_negative = (bits & static_cast<Key>(ordering.sign)) != 0;
    return bits ^
           static_cast<Key>(is_negative ? ordering.flip_if_negative : ordering.flip_otherwise);
  }
  [[nodiscard]] RF_PORTABLE Word bits_of(Key key) const {
    if (ordering.magnitude != 0 && key == static_cast<Word>(~Word())) {
      return static_cast<Word>(ordering.nan);
    }
    const bool is_negative = (key & static_cast<Key>(ordering.sign)) == 0;
    return static_cast<Word>(key ^
                             (is_negative ? ordering.flip_if_negative : ordering.flip_otherwise));
  }

  RF_PORTABLE static void move_along(const PoolAxis& axis, Offset step, Window& window) {
    window.out += step * static_cast<Offset>(axis.out_stride);
    window.argmax += step * static_cast<Offset>(axis.argmax_stride);
  }
  [[nodiscard]] RF_PORTABLE Window find_window(Offset number) const {
    Window window{};
    Offset channel = has_channels_last ? channel_packs.take(number) : 0;
    RF_UNROLL
    for (int dim = RF_MAX_POOL_DIMS - 1; dim >= 0; --dim) {
      const Offset step = axes[dim].output.take(number);
      window.starts[dim] =
          step * static_cast<Offset>(axes[dim].step) - static_cast<Offset>(axes[dim].pad_before);
      move_along(axes[dim], step, window);
    }
    if (!has_channels_last) channel = channel_packs.take(number);
    channel *= Lanes;
    move_along(channels, channel, window);
    move_along(batch, number, window);
    window.x = channel * static_cast<Offset>(channels.x_stride) +
               number * static_cast<Offset>(batch.x_stride);
    window.lanes = Words::count_at(channel, channels.output.size);
    return window;
  }

  // Gives the position in its plane of a window's cell, and reads that; or gives -1 for padding.
  RF_PORTABLE Offset read_cell(const Window& window, Offset deep, Offset down, Offset across,
                               Words& words) const {
    const Offset cell[] = {deep, down, across};
    Offset offset = window.x;
    Offset position = 0;
    RF_UNROLL
    for (int dim = 0; dim < RF_MAX_POOL_DIMS; ++dim) {
      const auto size = static_cast<Offset>(axes[dim].input);
      const Offset at = window.starts[dim] + cell[dim] * static_cast<Offset>(axes[dim].dilation);
      if (at < 0 || at >= size) return -1;
      offset += at * static_cast<Offset>(axes[dim].x_stride);
      position = position * size + at;
    }
    words = Words::read(x, offset, window.lanes);
    return position;
  }

  // For cells that come in the order of their positions.
  RF_PORTABLE void consider(const Words& words, Offset position, Best* best) const {
    if (position < 0) return;
    RF_UNROLL
    for (int lane = 0; lane < Lanes; ++lane) {
      const Key key = key_of(words.lanes[lane]);
      if (key > best[lane].key || best[lane].position < 0) best[lane] = {key, position};
    }
  }

  // Looks at every step-th cell of the window, from first on.
  RF_PORTABLE void search(const Window& window, Offset first, Offset step, Best* best) const {
    for (int64_t cell = first; cell < window_cells; cell += step) {
      auto deep = static_cast<Offset>(cell);
      const Offset across = axes[2].window.take(deep);
      const Offset down = axes[1].window.take(deep);
      Words words{};
      const Offset position = read_cell(window, deep, down, across, words);
      consider(words, position, best);
    }
  }

  RF_PORTABLE void write(const Window& window, const Best* best) const {
    Words words;
    RF_UNROLL
    for (int lane = 0; lane < Lanes; ++lane) {
      words.lanes[lane] = bits_of(best[lane].key);
      if (argmax == nullptr || lane >= window.lanes) continue;
      store(argmax, window.argmax + lane * channels.argmax_stride, int64_t{best[lane].position});
    }
    words.write(out, window.out, window.lanes);
  }

  Divisor channel_packs;
  int64_t windows;
  int64_t window_cells;
};

// A thread for each window.
template <typename Word, typename Offset, int Lanes>
struct PoolAlone : Pool<Word, Offset, Lanes> {
  static constexpr int kPhases = 1;

  RF_PORTABLE void operator()(const Thread& thread, int /*phase*/) const {
    for (int64_t number = thread.number(); number < this->windows; number += thread.total()) {
      const auto window = this->find_window(static_cast<Offset>(number));
      typename Pool<Word, Offset, Lanes>::Best best[Lanes];
      RF_UNROLL
      for (auto& each : best) each = {0, -1};
      this->search(window, 0, 1, best);
      this->write(window, best);
    }
  }
};

// The same for a flat square without dilation. Padding repeats the nearest cell, which changes
// neither the maximum nor where it first occurs, so no load depends on a branch.
template <typename Word, int Lanes, int Side, bool HasArgmax>
struct PoolSquare : Pool<Word, int32_t, Lanes> {
  static constexpr int kPhases = 1;
  using Base = Pool<Word, int32_t, Lanes>;

  RF_PORTABLE void operator()(const Thread& thread, int /*phase*/) const {
    for (int64_t number = thread.number(); number < this->windows; number += thread.total()) {
      const auto window = this->find_window(static_cast<int32_t>(number));
      typename Base::Best best[Lanes];
      RF_UNROLL
      for (int cell = 0; cell < Side * Side; ++cell) {
        const auto [offset, position] = locate(window, cell / Side, cell % Side);
        const auto words = Base::Words::read(this->x, offset, window.lanes);
        RF_UNROLL
        for (int lane = 0; lane < Lanes; ++lane) {
          const auto key = this->key_of(words.lanes[lane]);
          if (cell == 0 || key > best[lane].key) best[lane] = {key, HasArgmax ? position : 0};
        }
      }
      this->write(window, best);
    }
  }

  struct Cell {
    int32_t offset;
    int32_t position;
  };
  [[nodiscard]] RF_PORTABLE Cell locate(const typename Base::Window& window, int down,
                                        int across) const {
    const int steps[] = {0, down, across};
    Cell cell{window.x, 0};
    RF_UNROLL
    for (int dim = 0; dim < RF_MAX_POOL_DIMS; ++dim) {
      const auto size = static_cast<int32_t>(this->axes[dim].input);
      int32_t at = window.starts[dim] + steps[dim];
      at = at < 0 ? 0 : at;
      at = at < size ? at : size - 1;
      cell.offset += at * static_cast<int32_t>(this->axes[dim].x_stride);
      cell.position = cell.position * size + at;
    }
    return cell;
  }
};

// Several threads for each window, placed so that neighbours read neighbouring memory.
template <typename Word, typename Offset>
struct PoolTogether : Pool<Word, Offset, 1> {
  static constexpr int kPhases = 2;
  using Best = typename Pool<Word, Offset, 1>::Best;

  RF_PORTABLE void operator()(const Thread& thread, int phase) const {
    const int sharers = this->splits;
    const int per_block = kBlockThreads / sharers;
    const int own_window =
        this->has_channels_last ? thread.lane % per_block : thread.lane / sharers;
    const int own_split = this->has_channels_last ? thread.lane / per_block : thread.lane % sharers;
    const int64_t number = first_window + thread.block * per_block + own_window;
    if (number >= this->windows || (phase == 1 && own_split != 0)) return;
    const auto window = this->find_window(static_cast<Offset>(number));
    Best* const shared = static_cast<Best*>(thread.shared) + thread.lane;
    Best best = {0, -1};
    if (phase == 0) {
      this->search(window, own_split, sharers, &best);
      *shared = best;
      return;
    }
    for (int split = 0; split < sharers; ++split) {
      const Best other = shared[split * (this->has_channels_last ? per_block : 1)];
      const bool wins =
          other.key == best.key ? other.position < best.position : other.key > best.key;
      if (other.position >= 0 && (best.position < 0 || wins)) best = other;
    }
    this->write(window, &best);
  }

  int64_t first_window;
};

template <typename Word, typename Offset, int Lanes>
Pool<Word, Offset, Lanes> count_windows(const device::PoolArguments& arguments) {
  const int64_t packs = Pack<Word, Lanes>::packs_in(arguments.channels.output.size);
  Pool<Word, Offset, Lanes> pool{arguments, Divisor(packs), packs * arguments.batch.output.size, 1};
  for (const PoolAxis& axis : arguments.axes) {
    pool.windows *= axis.output.size;
    pool.window_cells *= axis.window.size;
  }
  return pool;
}

template <typename Word, typename Offset>
void pool_together(Stream stream, const device::PoolArguments& arguments) {
  using Kernel = PoolTogether<Word, Offset>;
  const auto all = count_windows<Word, Offset, 1>(arguments);
  const int64_t per_block = kBlockThreads / arguments.splits;
  const int64_t most = device::kLargestShort * per_block;
  for (int64_t first = 0; first < all.windows; first += most) {
    launch(stream, (std::min(all.windows - first, most) + per_block - 1) / per_block,
           Kernel{all, first}, kBlockThreads * sizeof(typename Kernel::Best));
  }
}

template <int Side, typename Word, int Lanes>
void pool_squares(Stream stream, int64_t blocks, const Pool<Word, int32_t, Lanes>& all) {
  if (all.argmax != nullptr)
    return launch(stream, blocks, PoolSquare<Word, Lanes, Side, true>{all});
  launch(stream, blocks, PoolSquare<Word, Lanes, Side, false>{all});
}

template <typename Word, typename Offset, int Lanes>
void pool_alone(Stream stream, const device::PoolArguments& arguments) {
  const auto all = count_windows<Word, Offset, Lanes>(arguments);
  const int64_t blocks = blocks_for(all.windows);
  // Only common types are worth the time that these take to compile.
  if constexpr (sizeof(Offset) == 4 && (sizeof(Word) == 2 || sizeof(Word) == 4)) {
    const auto& [depth, height, width] = arguments.axes;
    const bool is_square = depth.window.size == 1 && height.window.size == width.window.size &&
                           height.dilation == 1 && width.dilation == 1;
    if (is_square && width.window.size == 2) return pool_squares<2>(stream, blocks, all);
    if (is_square && width.window.size == 3) return pool_squares<3>(stream, blocks, all);
  }
  launch(stream, blocks, PoolAlone<Word, Offset, Lanes>{all});
}

template <typename Word>
void pool_words(Stream stream, const device::PoolArguments& arguments) {
  const PoolAxis& channels = arguments.channels;
  if (arguments.splits != 0) {
    (arguments.has_long_offsets ? pool_together<Word, int64_t>
                                : pool_together<Word, int32_t>)(stream, arguments);
  } else if (arguments.has_long_offsets) {
    pool_alone<Word, int64_t, 1>(stream, arguments);
  } else if (channels.x_stride == 1 && channels.out_stride == 1 && arguments.has_channels_last) {
    pool_alone<Word, int32_t, kPackLanes<Word>>(stream, arguments);
  } else {
    pool_alone<Word, int32_t, 1>(stream, arguments);
  }
}

}  // namespace

void pool(Stream stream, const device::PoolArguments& arguments) {
  with_word(arguments.width, [&](auto word) {
    if constexpr (sizeof word <= 8) pool_words<decltype(word)>(stream, arguments);
  });
}

}  // namespace rf::cuda
