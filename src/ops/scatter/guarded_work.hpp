// Under RF_INDEX_ERROR a bad index must leave the table as it was. This base of the variants sees
// to that, in the cheapest of three ways:
// - it saves a table that is small beside the indices, or lets the variant save each part as it
//   comes to it, and puts the table back if the variant fails;
// - it checks the indices first and keeps their positions, narrowed, for the variant to read;
// - it checks the indices first, and the variant reads them again.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/copy.hpp"
#include "ops/scatter/position_reader.hpp"
#include "ops/scatter/walk.hpp"
#include "ops/variant.hpp"

namespace rf::ops::scatter {

// The scratch that is left to a variant beyond the fixed part, however it is guarded.
[[nodiscard]] int64_t spare_bytes(const ScatterProblem& problem);

// What a variant may take of each thread's fixed part. The rest is lost to padding.
inline constexpr int64_t kFixedSpareBytes = kFixedScratchBytes - (2 * kPageBytes);

// Keeps threads' hot scratch on different pages, or a prefetcher would steal the neighbour's lines.
[[nodiscard]] inline int64_t kept_apart(int64_t bytes, int threads) {
  return round_up(bytes, kApartBytes) + (bytes != 0 && threads > 1 ? kPageBytes : 0);
}

struct Operands {
  std::byte* table;  // The cell at position 0 of the first line.
  const std::byte* indices;
  const std::byte* values;
  std::byte* shared_scratch;
};

// What a variant needs of its guard.
enum class Guarding : uint8_t {
  kNeedless,  // It reads every index before it writes.
  kBeforehand,
  kOrAsItGoes,  // If it must_save(), it saves each line before it writes, and all even if it fails.
};

class GuardedWork : public Work {
 public:
  [[nodiscard]] bool run(const Buffers& buffers, const Team& team) const final;

 protected:
  // Sets planner.needs.shared_bytes, to which the variant adds its own.
  GuardedWork(const ScatterProblem& problem, Planner& planner, uint8_t offset_bits,
              Guarding guarding = Guarding::kBeforehand);

  // Returns false as soon as the reader has.
  [[nodiscard]] virtual bool apply(const Operands& operands, const Team& team) const = 0;

  [[nodiscard]] bool must_save() const { return guard_ == Guard::kVariantSaves; }
  // The bytes count from operands.table.
  void save(const Operands& operands, Range bytes) const;

  // The problem's loops, with the strides of the indices that apply() is given.
  [[nodiscard]] const Loops& loops() const { return loops_; }
  [[nodiscard]] const PositionReader& reader() const { return reader_; }
  [[nodiscard]] const Axis& axis() const { return axis_; }
  [[nodiscard]] int64_t width() const { return width_; }
  [[nodiscard]] int64_t capacity() const { return capacity_; }

 private:
  enum class Guard : uint8_t { kNone, kSaveTable, kVariantSaves, kKeepPositions, kCheckFirst };

  [[nodiscard]] bool check(const std::byte* indices, const Team& team) const;
  [[nodiscard]] bool keep_block(const std::byte* indices, const Block& block,
                                std::byte* kept) const;
  void copy(const std::byte* from, std::byte* to, int64_t bytes) const;
  void copy_table(const std::byte* from, std::byte* to, const Team& team) const;

  Guard guard_ = Guard::kNone;
  Loops loops_;
  Axis axis_;
  int64_t width_;
  int64_t capacity_;
  PositionReader index_reader_;
  PositionReader reader_;
  kernels::IndexRule rule_;
  kernels::CheckIndices* check_ = nullptr;
  // Over each index once. Their data strides are those of the kept positions.
  Loops index_loops_;
  Range table_bytes_{};
  kernels::CopyKernel copy_ = nullptr;
  kernels::CopyPath copy_path_ = kernels::CopyPath::kInCache;
  int64_t task_bytes_;
  size_t scratch_bytes_ = 0;
};

}  // namespace rf::ops::scatter
