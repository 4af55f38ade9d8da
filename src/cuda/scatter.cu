// Scatters. Unless they are atomic, each destination gets its updates from one thread, in order.
#include "cuda/arithmetic.hpp"
#include "cuda/atomics.hpp"
#include "cuda/indices.hpp"
#include "cuda/pack.hpp"
#include "cuda/sort.hpp"

namespace rf::cuda {
namespace {

using device::Divisor;
using device::ScatterMethod;
using At = device::Offsets<int64_t>;

struct Scatter : device::ScatterArguments {
  static constexpr int kPhases = 1;

  [[nodiscard]] RF_PORTABLE bool is_called_off() const {
    return first_fault != nullptr && load<unsigned long long>(first_fault, 0) != device::kNoFault;
  }
  // In units. False if the index is outside.
  RF_PORTABLE bool find_destination(const At& entry, int64_t index_offset,
                                    int64_t& destination) const {
    const int64_t position = position_at(indices, entry.index + index_offset);
    if (position == kOutside) return false;
    destination = entry.table + axis.locate(position).table;
    return true;
  }
  [[nodiscard]] RF_PORTABLE int64_t read_word(const void* array, int64_t slot) const {
    return has_long_keys ? load<int64_t>(array, slot) : int64_t{load<uint32_t>(array, slot)};
  }
  RF_PORTABLE void write_word(void* array, int64_t slot, int64_t word) const {
    has_long_keys ? store(array, slot, word) : store(array, slot, static_cast<uint32_t>(word));
  }

  rf_op op;
  // A run has this many parts, each for one thread.
  Divisor parts;
  Divisor cell_count;
  void* keys;
  void* numbers;
};

// Entries that are dropped sort last.
struct MakeKeys : Scatter {
  RF_PORTABLE void operator()(const Thread& thread, int /*phase*/) const {
    for (int64_t entry = thread.number(); entry < entries.count; entry += thread.total()) {
      int64_t destination = 0;
      const bool is_kept = find_destination(entries.locate(entry), 0, destination);
      write_word(keys, entry, is_kept ? destination - lowest : key_count);
      write_word(numbers, entry, entry);
    }
  }
};

template <typename Arithmetic>
struct ApplySorted : Scatter {
  using Values = Partial<Arithmetic>;
  using Stored = typename Values::Stored;

  RF_PORTABLE void operator()(const Thread& thread, int /*phase*/) const {
    if (is_called_off()) return;
    const int64_t tasks = entries.count * cells.count * parts.size;
    for (int64_t task = thread.number(); task < tasks; task += thread.total()) {
      int64_t slot = task;
      const int64_t first = parts.take(slot) * Stored::kLanes;
      const int64_t cell = cell_count.take(slot);
      const int64_t key = read_word(keys, slot);
      if (key == key_count || (slot > 0 && read_word(keys, slot - 1) == key)) continue;
      apply_from(slot, key, cells.locate(cell), first);
    }
  }

  RF_PORTABLE void apply_from(int64_t slot, int64_t key, const At& cell, int64_t first) const {
    const int lanes = Stored::count_at(first, run);
    const int64_t target = (key + lowest) * unit + cell.table + first;
    const auto has_key = [&](int64_t at) {
      return at < entries.count && read_word(keys, at) == key;
    };
    Values total = Values::start(Stored::read(out, target, lanes), op);
    // The terms of a long sum travel together, though they are added in order.
    constexpr int kInFlight = 8;
    for (; op == RF_SUM && has_key(slot + kInFlight - 1); slot += kInFlight) {
      Stored batch[kInFlight];
      RF_UNROLL
      for (int n = 0; n < kInFlight; ++n)
        batch[n] = read_update(slot + n, cell.data + first, lanes);
      RF_UNROLL
      for (const Stored& update : batch)
        total = total.combine(Values::start(update, RF_SUM), RF_SUM);
    }
    RF_NO_UNROLL
    for (; has_key(slot); ++slot) {
      total = total.combine(Values::start(read_update(slot, cell.data + first, lanes), op), op);
    }
    total.finish(op).write(out, target, lanes);
  }

  RF_PORTABLE Stored read_update(int64_t slot, int64_t offset, int lanes) const {
    return Stored::read(updates, entries.locate(read_word(numbers, slot)).data + offset, lanes);
  }
};

// It rounds after each update, so it is not for sums and products of narrow floats.
template <typename Arithmetic>
struct ApplyOwned : Scatter {
  using Stored = typename Arithmetic::Stored;

  RF_PORTABLE void operator()(const Thread& thread, int /*phase*/) const {
    if (is_called_off()) return;
    for (int64_t owner = thread.number(); owner < cells.count; owner += thread.total()) {
      const At cell = cells.locate(owner);
      RF_NO_UNROLL
      for (int64_t step = 0; step < entries.count; ++step) {
        const At entry = entries.locate(step);
        int64_t target = 0;
        if (!find_destination(entry, cell.index, target)) continue;
        target = target * unit + cell.table;
        const auto old = Arithmetic::start(load<Stored>(out, target), op, 0);
        const auto update = Arithmetic::start(load<Stored>(updates, entry.data + cell.data), op, 0);
        store(out, target, Arithmetic::finish(Arithmetic::combine(old, update, op), op, 1));
      }
    }
  }
};

template <typename T, rf_op Op>
struct ApplyAtomically : Scatter {
  RF_PORTABLE void operator()(const Thread& thread, int /*phase*/) const {
    if (is_called_off()) return;
    for (int64_t step = thread.number(); step < entries.count; step += thread.total()) {
      const At entry = entries.locate(step);
      int64_t target = 0;
      if (!find_destination(entry, 0, target)) continue;
      T* const cell = static_cast<T*>(out) + target * unit;
      const T update = load<T>(updates, entry.data);
      if constexpr (Op == RF_SUM) atomic_add(cell, update);
      if constexpr (Op == RF_MIN) atomic_min(cell, update);
      if constexpr (Op == RF_MAX) atomic_max(cell, update);
    }
  }
};

template <typename T>
void scatter_atomically(Stream stream, const Scatter& scatter) {
  const int64_t blocks = blocks_for(scatter.entries.count);
  if constexpr (std::is_floating_point_v<T>) {
    launch(stream, blocks, ApplyAtomically<T, RF_SUM>{scatter});
  } else if (scatter.op == RF_SUM) {
    launch(stream, blocks, ApplyAtomically<std::make_unsigned_t<T>, RF_SUM>{scatter});
  } else if (scatter.op == RF_MIN) {
    launch(stream, blocks, ApplyAtomically<T, RF_MIN>{scatter});
  } else {
    launch(stream, blocks, ApplyAtomically<T, RF_MAX>{scatter});
  }
}

void sort_entries(Stream stream, Scatter& scatter) {
  const device::SortRoom room(scatter.entries.count, scatter.has_long_keys);
  const auto array = [&](int index) {
    return static_cast<char*>(scatter.workspace) + index * room.array_bytes;
  };
  int key_bits = 1;
  while (scatter.key_count >> key_bits != 0) ++key_bits;
  Sorting sorting{array(0),
                  array(1),
                  array(2),
                  array(3),
                  scatter.entries.count,
                  key_bits,
                  scatter.has_long_keys,
                  array(4),
                  room.own_bytes};
  scatter.keys = sorting.keys;
  scatter.numbers = sorting.numbers;
  launch(stream, blocks_for(scatter.entries.count), MakeKeys{scatter});
  sort(stream, sorting);
  scatter.keys = sorting.keys;
  scatter.numbers = sorting.numbers;
}

}  // namespace

void scatter(Stream stream, const device::ScatterArguments& arguments) {
  constexpr rf_op kOps[] = {0, RF_SUM, RF_PROD, RF_MIN, RF_MAX};
  Scatter all{arguments, kOps[arguments.reduction], {}, Divisor(arguments.cells.count), nullptr,
              nullptr};
  if (all.method == ScatterMethod::kAtomic) {
    // clang-format off
    switch (all.dtype) {
      case RF_F32: return scatter_atomically<float>(stream, all);
      case RF_F64: return scatter_atomically<double>(stream, all);
      case RF_I32: return scatter_atomically<int>(stream, all);
      case RF_U32: return scatter_atomically<unsigned>(stream, all);
      case RF_I64: return scatter_atomically<long long>(stream, all);
      default: return scatter_atomically<unsigned long long>(stream, all);
    }
    // clang-format on
  }
  const auto apply = [&](auto arithmetic) {
    using Arithmetic = decltype(arithmetic);
    if (all.method == ScatterMethod::kOwners) {
      return launch(stream, blocks_for(all.cells.count), ApplyOwned<Arithmetic>{all});
    }
    sort_entries(stream, all);
    all.parts = Divisor(ApplySorted<Arithmetic>::Stored::packs_in(all.run));
    launch(stream, blocks_for(all.entries.count * all.cells.count * all.parts.size),
           ApplySorted<Arithmetic>{all});
  };
  if (all.reduction != RF_REDUCE_NONE) return with_arithmetic(all.dtype, apply);
  with_word(all.width, [&](auto word) { apply(Replacements<decltype(word)>()); });
}

}  // namespace rf::cuda
