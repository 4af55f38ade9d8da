// A stable sort of keys, each with a number. The simulator has its own.
#pragma once

#include "cuda/launch.hpp"

namespace rf::cuda {

// Of uint64_t if they are long, and otherwise of uint32_t.
struct Sorting {
  void* keys;
  void* numbers;
  void* spare_keys;
  void* spare_numbers;
  int64_t count;
  int key_bits;
  bool is_long;
  void* room;
  size_t room_bytes;
};

// Afterwards keys and numbers say where the result will be.
void sort(Stream stream, Sorting& sorting);

}  // namespace rf::cuda
