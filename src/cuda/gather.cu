// Gathers words of up to 16 bytes. Neighbouring threads write neighbouring words.
#include "cuda/indices.hpp"

namespace rf::cuda {
namespace {

// A thread asks for this many words before it uses the first, which hides the latency of memory.
constexpr int kWordsInFlight = 4;

template <typename Word, typename Offset, bool IsShared>
struct Gather : device::GatherArguments {
  static constexpr int kPhases = IsShared ? 2 : 1;

  RF_PORTABLE void operator()(const Thread& thread, int phase) const {
    if (IsShared && phase == 0) {
      for (int at = thread.lane; at < shared_count; at += kBlockThreads) {
        static_cast<Word*>(thread.shared)[at] = load<Word>(x, shared_start + at);
      }
      return;
    }
    constexpr int kTile = kBlockThreads * kWordsInFlight;
    for (int64_t first = thread.block * kTile + thread.lane; first < walk.count;
         first += thread.blocks * kTile) {
      gather_from(first, static_cast<const Word*>(thread.shared));
    }
  }

  RF_PORTABLE void gather_from(int64_t first, const Word* table) const {
    device::Offsets<Offset> at[kWordsInFlight];
    int64_t index[kWordsInFlight];
    Word words[kWordsInFlight];
    // Beyond the end a thread repeats its first word, so that no load depends on a branch.
    RF_UNROLL
    for (int n = 0; n < kWordsInFlight; ++n) {
      const int64_t step = first + n * kBlockThreads;
      at[n] = walk.locate(static_cast<Offset>(step < walk.count ? step : first));
    }
    RF_UNROLL
    for (int n = 0; n < kWordsInFlight; ++n) {
      index[n] = indices.data != nullptr ? load_index(indices, at[n].index) : 0;
    }
    RF_UNROLL
    for (int n = 0; n < kWordsInFlight; ++n) {
      const auto position = static_cast<Offset>(resolve(indices, index[n]));
      words[n] = Word();
      if (position == kOutside) continue;
      const Offset source = at[n].table + position * static_cast<Offset>(axis_stride);
      words[n] = IsShared ? table[source - shared_start] : load<Word>(x, source);
    }
    RF_UNROLL
    for (int n = 0; n < kWordsInFlight; ++n) {
      if (first + n * kBlockThreads < walk.count) store(out, at[n].data, words[n]);
    }
  }
};

}  // namespace

void gather(Stream stream, const device::GatherArguments& arguments) {
  const int64_t blocks = blocks_for((arguments.walk.count + kWordsInFlight - 1) / kWordsInFlight);
  with_word(arguments.width, [&](auto word) {
    using Word = decltype(word);
    if (arguments.shared_count != 0) {
      // Each block pays for its copy of the table once.
      launch(stream, std::min(blocks, resident_blocks() / 2),
             Gather<Word, int32_t, true>{arguments}, arguments.shared_count * sizeof(Word));
    } else if (arguments.has_long_offsets) {
      launch(stream, blocks, Gather<Word, int64_t, false>{arguments});
    } else {
      launch(stream, blocks, Gather<Word, int32_t, false>{arguments});
    }
  });
}

}  // namespace rf::cuda
