// Reads the arguments that give each rank a block: counts of rows, and lists of arrays.
#pragma once

#include "launch.hpp"

namespace rf::python {

// The number of rows in each rank's block.
class Rows {
 public:
  Rows(nb::handle counts, const char* name, int size);
  // Equal blocks.
  Rows(const Array& array, int size);

  [[nodiscard]] int64_t of(int rank) const { return rows_[rank]; }
  [[nodiscard]] int64_t total() const { return total_; }

  // Makes blocks of side, with the rows of like.
  void divide(Side& side, const Array& like) const;
  // The same with its own rows, which must be as many.
  void divide(Side& side) const;

 private:
  const char* name_ = nullptr;
  std::vector<int64_t> rows_;
  int64_t total_ = 0;
};

// The shape of like, with another number of rows.
[[nodiscard]] std::vector<int64_t> with_rows(const Array& like, int64_t rows);

// A list of one array for each rank. Neither may come with counts.
void take_input_list(Launch& launch, nb::handle x, nb::handle counts, Side::Layout layout);
void take_output_list(Launch& launch, nb::handle out, nb::handle counts);

// For reduce_scatter and scatter: x has a block for each rank, and out is this rank's.
void take_split(Launch& launch, nb::handle x, nb::handle out, nb::handle counts,
                Side::Layout layout);
// For all_gather and gather, after the input: out has a block for each rank.
void take_joined(Launch& launch, nb::handle out, nb::handle counts);

}  // namespace rf::python
