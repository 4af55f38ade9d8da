// The datatypes and ops of random calls, with what the tests know of each.
#pragma once

#include <cstddef>

#include "program.hpp"

namespace rf::test {

// A predefined type.
struct Unit {
  std::string name;
  MPI_Datatype handle;
  size_t bytes;
  std::vector<std::pair<size_t, size_t>> fields;  // Offsets and sizes. The rest is padding.
  // Writes a value with which the order of a reduction does not matter.
  void (*draw)(std::byte* to, Random& random);
  std::vector<MPI_Op> ops;
};

// All that MPI defines a reduction on.
const std::vector<Unit>& predefined_units();
// MPI_UNSIGNED with any value. Derived types are made of it.
const Unit& word_unit();

// A type, with the place of each of its units.
struct Shape {
  std::string name;
  MPI_Datatype handle;
  MPI_Aint extent;
  std::vector<MPI_Aint> offsets;
};

Shape shape_of(const Unit& unit);

// Every combiner, and some nested. The words of each divide kCommonWords.
constexpr int kCommonWords = 12;
const std::vector<Shape>& word_shapes();

// For word_shapes(). It is associative, but does not commute.
MPI_Op composition();

}  // namespace rf::test
