// Random contents for the tensors of a call.
#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "ops/call.hpp"

namespace rf::test {

using Random = std::mt19937_64;

// The bytes that a tensor spans, gaps included, and a margin that must stay as it is. One end of
// the tensor is at or near an inaccessible page, and it is not always aligned.
class Storage {
 public:
  Storage(const ops::Layout& layout, Random& random);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  // From now on a write is a crash.
  void make_read_only() const;

 private:
  std::span<std::byte> mapping_;
  std::span<std::byte> bytes_;
  std::byte* data_ = nullptr;
};

// Each call picks a style: any bits, few distinct values, or numbers with or without special ones.
void fill_values(const ops::Layout& layout, std::byte* data, Random& random);

// Uniform, equal, skewed or ordered, and where the policy allows, sometimes out of range.
void fill_indices(const ops::Call& call, std::byte* indices, Random& random);

}  // namespace rf::test
