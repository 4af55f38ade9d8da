// What a call sends, or what it receives, as the blocks of bytes that rankfold takes. Dense data
// stays where it is, and all else is packed. Describing it reads none of it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "datatype.hpp"

namespace rf::mpi {

struct Block {
  std::byte* buffer;
  int64_t count;
  const Datatype* type;

  [[nodiscard]] size_t bytes() const { return static_cast<size_t>(count * type->size); }
  [[nodiscard]] std::byte* start() const { return displace(buffer, type->true_start); }
};

// For a buffer as it was given: MPI_BOTTOM and a displacement can add up to the same address.
void refuse_in_place(const void* buffer);

class Data {
 public:
  // Also gives back more memory than is worth keeping.
  void clear();

  // Equal blocks, one after another.
  void set(const void* buffer, int64_t count, const Datatype& type, int blocks = 1);
  // block_of(rank) gives each.
  template <typename BlockOf>
  void set_uneven(int ranks, const BlockOf& block_of) {
    for (int rank = 0; rank < ranks; ++rank) blocks_.push_back(block_of(rank));
    lay_out_uneven();
  }

  [[nodiscard]] std::byte* data() const { return data_; }
  // The size of the equal blocks.
  [[nodiscard]] size_t bytes() const { return bytes_; }
  // Of uneven blocks.
  [[nodiscard]] const size_t* counts() const { return counts_.data(); }
  [[nodiscard]] const size_t* offsets() const { return offsets_.data(); }
  // Of either kind.
  [[nodiscard]] std::span<std::byte> block(int rank) const;

  [[nodiscard]] bool is_in_host_memory() const;

  void pack() const;
  void pack(int rank) const;
  void unpack() const;

 private:
  void lay_out_uneven();
  void make_room(size_t bytes);

  std::vector<Block> blocks_;  // Equal ones are in one.
  int equal_blocks_ = 0;
  std::byte* data_ = nullptr;
  size_t bytes_ = 0;
  std::vector<size_t> counts_;
  std::vector<size_t> offsets_;
  bool is_packed_ = false;
  std::unique_ptr<std::byte[]> room_;
  size_t room_bytes_ = 0;
};

}  // namespace rf::mpi
