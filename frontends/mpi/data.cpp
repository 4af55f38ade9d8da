#include "data.hpp"

#include <algorithm>
#include <string>

#include "failure.hpp"
#include "host.hpp"

namespace rf::mpi {
namespace {

constexpr size_t kMostKeptBytes = size_t{16} << 20;
// So that no sum over ranks overflows.
constexpr int64_t kMostBlockBytes = int64_t{1} << 50;

void check_block(const Block& block) {
  int64_t bytes = 0;
  if (block.count < 0 || __builtin_mul_overflow(block.count, block.type->size, &bytes) ||
      bytes > kMostBlockBytes) {
    throw Failure(MPI_ERR_COUNT, "a count is " + std::to_string(block.count));
  }
  if (bytes != 0 && block.start() == nullptr) {
    throw Failure(MPI_ERR_BUFFER, "a buffer that holds data is null");
  }
}

}  // namespace

void refuse_in_place(const void* buffer) {
  if (buffer == MPI_IN_PLACE) throw Failure(MPI_ERR_BUFFER, "this buffer cannot be MPI_IN_PLACE");
}

void Data::clear() {
  blocks_.clear();
  counts_.clear();
  offsets_.clear();
  data_ = nullptr;
  bytes_ = 0;
  is_packed_ = false;
  if (room_bytes_ <= kMostKeptBytes) return;
  room_.reset();
  room_bytes_ = 0;
}

void Data::set(const void* buffer, int64_t count, const Datatype& type, int blocks) {
  Block& all = blocks_.emplace_back(Block{displace(buffer, 0), count, &type});
  check_block(all);
  bytes_ = all.bytes();
  if (bytes_ != 0) refuse_in_place(buffer);
  all.count = bytes_ == 0 ? 0 : count * blocks;
  equal_blocks_ = blocks;
  data_ = all.start();
  if (!type.is_dense(all.count)) make_room(all.bytes());
}

void Data::lay_out_uneven() {
  uintptr_t lowest = UINTPTR_MAX;
  bool is_dense = true;
  size_t total = 0;
  for (const Block& block : blocks_) {
    check_block(block);
    is_dense &= block.type->is_dense(block.count);
    offsets_.push_back(total);
    total += counts_.emplace_back(block.bytes());
    if (block.bytes() != 0) lowest = std::min(lowest, reinterpret_cast<uintptr_t>(block.start()));
  }
  if (total == 0) return;
  if (!is_dense) return make_room(total);
  // MPI's displacements may be negative.
  data_ = reinterpret_cast<std::byte*>(lowest);
  for (size_t rank = 0; rank < blocks_.size(); ++rank) {
    if (counts_[rank] != 0)
      offsets_[rank] = reinterpret_cast<uintptr_t>(blocks_[rank].start()) - lowest;
  }
}

void Data::make_room(size_t bytes) {
  if (bytes > room_bytes_) {
    room_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    room_bytes_ = bytes;
  }
  data_ = room_.get();
  is_packed_ = true;
}

std::span<std::byte> Data::block(int rank) const {
  if (counts_.empty()) return {displace(data_, rank * bytes_), bytes_};
  return {displace(data_, offsets_[rank]), counts_[rank]};
}

bool Data::is_in_host_memory() const {
  // The blocks of one buffer are in one kind of memory.
  const auto first =
      std::ranges::find_if(blocks_, [](const Block& one) { return one.bytes() != 0; });
  return first == blocks_.end() || is_host_memory(first->start());
}

void Data::pack() const {
  for (size_t index = 0; is_packed_ && index < blocks_.size(); ++index) {
    const auto& [buffer, count, type] = blocks_[index];
    type->pack(buffer, count, block(static_cast<int>(index)).data());
  }
}

void Data::pack(int rank) const {
  if (!is_packed_) return;
  Block own = blocks_[counts_.empty() ? 0 : rank];
  if (counts_.empty()) {
    own.count /= equal_blocks_;
    own.buffer = displace(own.buffer, rank * own.count * own.type->extent);
  }
  own.type->pack(own.buffer, own.count, block(rank).data());
}

void Data::unpack() const {
  for (size_t index = 0; is_packed_ && index < blocks_.size(); ++index) {
    const auto& [buffer, count, type] = blocks_[index];
    type->unpack(block(static_cast<int>(index)).data(), buffer, count);
  }
}

}  // namespace rf::mpi
