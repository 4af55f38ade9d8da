// One buffer of a random call: as this rank lays it out, and as a plain array of units.
#pragma once

#include <cstring>
#include <numeric>

#include "plan.hpp"

namespace rf::test {

using Bytes = std::vector<std::byte>;

// It has a block for each of the counts.
class Buffer {
 public:
  Buffer(const Plan& plan, const Counts& units, bool is_uneven, const Shape& common, Random& own)
      : unit_(*plan.unit) {
    if (units.empty()) return;
    const int blocks = static_cast<int>(units.size());
    Counts order(blocks);
    std::iota(order.begin(), order.end(), 0);
    if (is_uneven) order = own.shuffled(blocks);
    given.counts.resize(blocks);
    given.displacements.resize(blocks);
    given.types.resize(blocks);
    std::vector<std::vector<MPI_Aint>> places(blocks);
    int next = is_uneven ? -own.below(3) * 16 : 0;
    for (const int block : order) {
      const Shape shape = plan.collective == kAlltoallw ? draw_shape(plan, own) : common;
      const int count = units[block] / static_cast<int>(shape.offsets.size());
      // Alltoallw's are in bytes. Its blocks reach either way, by at most this much.
      const int reach = count * static_cast<int>(std::abs(shape.extent)) + 64;
      if (plan.collective == kAlltoallw) next += reach;
      const MPI_Aint start = plan.collective == kAlltoallw ? next : next * shape.extent;
      given.counts[block] = count;
      given.displacements[block] = next;
      given.types[block] = shape.handle;
      places[block] = find_places(shape, start, count);
      next += plan.collective == kAlltoallw ? reach : count + (is_uneven ? own.below(2) : 0);
    }
    for (const auto& block : places) places_.insert(places_.end(), block.begin(), block.end());
    given.count = given.counts[0];
    given.type = given.types[0];
    fill(own);
    describe_plain(units);
    if (plan.collective != kAlltoallw) return;
    for (int& displacement : plain.displacements) displacement *= static_cast<int>(unit_.bytes);
  }

  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (absolute_ != MPI_DATATYPE_NULL) MPI_Type_free(&absolute_);
  }

  // From the layout to the plain array.
  void gather() {
    each_field([](std::byte* packed, std::byte* laid_out,
                  size_t bytes) { std::memcpy(packed, laid_out, bytes); },
               memory);
  }
  // The other way, after the plain array has been given a new beginning.
  [[nodiscard]] Bytes with_values_of(const Bytes& values, Bytes result) {
    std::ranges::copy(values, plain_values.begin());
    each_field([](std::byte* packed, std::byte* laid_out,
                  size_t bytes) { std::memcpy(laid_out, packed, bytes); },
               result);
    return result;
  }

  // The unused bytes of a long double are part of it, and may become anything.
  void blank_unused(Bytes& bytes) const {
    const size_t used = unit_.fields[0].second;
    if (used != 10) return;
    for (const MPI_Aint place : places_) {
      for (const auto& [offset, size] : unit_.fields) {
        if (size == used) std::memset(&bytes[origin_ + place + offset + used], 0, 16 - used);
      }
    }
  }

  // Describes the same memory by absolute addresses.
  void move_to_bottom() {
    MPI_Aint address = 0;
    MPI_Aint start = 0;
    MPI_Aint extent = 0;
    MPI_Datatype moved = MPI_DATATYPE_NULL;
    MPI_Get_address(given.buffer, &address);
    MPI_Type_get_extent(given.type, &start, &extent);
    MPI_Type_create_hindexed_block(1, 1, &address, given.type, &moved);
    MPI_Type_create_resized(moved, address + start, extent, &absolute_);
    MPI_Type_free(&moved);
    MPI_Type_commit(&absolute_);
    given.buffer = MPI_BOTTOM;
    given.type = absolute_;
  }

  Operand given;
  Bytes memory;
  Operand plain{nullptr, 0, MPI_BYTE, {}, {}, {}};
  Bytes plain_values;

 private:
  static std::vector<MPI_Aint> find_places(const Shape& shape, MPI_Aint start, int count) {
    std::vector<MPI_Aint> places;
    for (int element = 0; element < count; ++element) {
      for (const MPI_Aint offset : shape.offsets)
        places.push_back(start + element * shape.extent + offset);
    }
    return places;
  }

  void fill(Random& own) {
    constexpr MPI_Aint kGuard = 64;
    const auto [low, high] =
        places_.empty() ? std::ranges::minmax_result<MPI_Aint>{} : std::ranges::minmax(places_);
    origin_ = kGuard - std::min<MPI_Aint>(low, 0) / kGuard * kGuard + kGuard;
    memory.assign(origin_ + std::max<MPI_Aint>(high, 0) + 2 * kGuard,
                  static_cast<std::byte>(1 + own.below(255)));
    for (const MPI_Aint place : places_) unit_.draw(&memory[origin_ + place], own);
    given.buffer = &memory[origin_];
  }

  void describe_plain(const Counts& units) {
    plain_values.reserve(1);  // The host may refuse a null pointer.
    plain_values.resize(places_.size() * unit_.bytes);
    plain = {plain_values.data(), units[0], unit_.handle, units, units, {}};
    plain.types.assign(units.size(), unit_.handle);
    std::exclusive_scan(units.begin(), units.end(), plain.displacements.begin(), 0);
    gather();
  }

  void each_field(void (*copy)(std::byte*, std::byte*, size_t), Bytes& laid_out) {
    std::byte* packed = plain_values.data();
    for (const MPI_Aint place : places_) {
      for (const auto& [offset, size] : unit_.fields)
        copy(packed + offset, laid_out.data() + origin_ + place + offset, size);
      packed += unit_.bytes;
    }
  }

  const Unit& unit_;
  std::vector<MPI_Aint> places_;
  MPI_Aint origin_ = 0;
  MPI_Datatype absolute_ = MPI_DATATYPE_NULL;
};

}  // namespace rf::test
