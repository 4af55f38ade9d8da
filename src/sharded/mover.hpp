// Moves rows within this process, with the indexed kernels and the threads of one call.
#pragma once

#include "ops/plan.hpp"
#include "sharded/view.hpp"

namespace rf::sharded {

class Mover {
 public:
  Mover() = default;
  Mover(const ops::Machine& machine, ops::ParallelFor parallel_for)
      : machine_(machine), parallel_for_(parallel_for) {}

  // Dense rows at out = from[indices], all of which are inside.
  void take(const View& from, const View& indices, std::byte* out) const;
  // table[indices] op= src, but for indices that are kOutside.
  void update(const View& table, const View& indices, const View& src,
              rf_reduction reduction) const;
  // Both have the same shape, of at least one dimension.
  void copy(const View& from, const View& to) const;

  // Row i of out = the row that starts at sources[i], which source_of made. Rows are contiguous.
  void collect(std::span<const int64_t> sources, const View& out) const;
  // This treats all memory as one table, in which a row starts at every byte.
  [[nodiscard]] static int64_t source_of(const std::byte* row) {
    return reinterpret_cast<intptr_t>(row) - kOrigin;
  }

 private:
  // Of that table. No arithmetic may start from a null pointer.
  static constexpr intptr_t kOrigin = 1;

  void run(const ops::Call& call, const ops::Buffers& buffers) const;

  ops::Machine machine_;
  ops::ParallelFor parallel_for_;
};

}  // namespace rf::sharded
