// Adjacent elements that a thread moves in one access, where they are aligned for that.
#pragma once

#include "cuda/launch.hpp"

namespace rf::cuda {

// More would take too many registers once they are widened.
template <typename T>
inline constexpr int kPackLanes = sizeof(T) == 1 ? 4 : 16 / sizeof(T);

template <typename T, int Lanes = kPackLanes<T>>
struct alignas(Lanes * sizeof(T)) Pack {
  static constexpr int kLanes = Lanes;

  // Each is for the first count lanes.
  RF_PORTABLE static Pack read(const void* base, int64_t offset, int count) {
    const T* first = static_cast<const T*>(base) + offset;
    if (is_whole(first, count)) return load<Pack>(first, 0);
    Pack pack{};
    RF_UNROLL
    for (int lane = 0; lane < Lanes; ++lane) {
      if (lane < count) pack.lanes[lane] = load<T>(first, lane);
    }
    return pack;
  }
  RF_PORTABLE void write(void* base, int64_t offset, int count) const {
    T* first = static_cast<T*>(base) + offset;
    if (is_whole(first, count)) return store(first, 0, *this);
    RF_UNROLL
    for (int lane = 0; lane < Lanes; ++lane) {
      if (lane < count) store(first, lane, lanes[lane]);
    }
  }

  RF_PORTABLE static bool is_whole(const T* first, int count) {
    return Lanes == 1 || (count == Lanes && reinterpret_cast<uintptr_t>(first) % sizeof(Pack) == 0);
  }
  // How many lanes the pack at first has, in a run of that length.
  RF_PORTABLE static int count_at(int64_t first, int64_t length) {
    return length - first < Lanes ? static_cast<int>(length - first) : Lanes;
  }
  static int64_t packs_in(int64_t length) { return (length + Lanes - 1) / Lanes; }

  T lanes[Lanes];
};

// A pack while it is being reduced.
template <typename Arithmetic>
struct Partial {
  using Stored = Pack<typename Arithmetic::Stored>;

  RF_PORTABLE static Partial start(const Stored& pack, rf_op op, uint64_t scale = 0) {
    Partial partial;
    RF_UNROLL
    for (int lane = 0; lane < Stored::kLanes; ++lane) {
      partial.lanes[lane] = Arithmetic::start(pack.lanes[lane], op, scale);
    }
    return partial;
  }
  RF_PORTABLE Partial combine(const Partial& right, rf_op op) const {
    Partial partial;
    // The sum gets a loop of its own, with no choice left in it.
    if (op == RF_SUM) {
      RF_UNROLL
      for (int lane = 0; lane < Stored::kLanes; ++lane) {
        partial.lanes[lane] = Arithmetic::combine(lanes[lane], right.lanes[lane], RF_SUM);
      }
      return partial;
    }
    RF_UNROLL
    for (int lane = 0; lane < Stored::kLanes; ++lane) {
      partial.lanes[lane] = Arithmetic::combine(lanes[lane], right.lanes[lane], op);
    }
    return partial;
  }
  RF_PORTABLE Stored finish(rf_op op, int terms = 1) const {
    Stored pack;
    RF_UNROLL
    for (int lane = 0; lane < Stored::kLanes; ++lane) {
      pack.lanes[lane] = Arithmetic::finish(lanes[lane], op, terms);
    }
    return pack;
  }

  typename Arithmetic::Value lanes[Stored::kLanes];
};

}  // namespace rf::cuda
