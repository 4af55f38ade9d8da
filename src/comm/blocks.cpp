#include "comm/blocks.hpp"

#include <algorithm>
#include <bitset>
#include <tuple>

#include "base/error.hpp"
#include "base/settings.hpp"

namespace rf::comm {
namespace {

using algorithms::Block;

struct Names {
  const char* counts;
  const char* offsets;
  const char* dtypes;
};

Names names_of(Collective collective, bool sending) {
  if (collective == Collective::kReduceScatterV) return {"counts", "", ""};
  if (collective == Collective::kAllToAllW) {
    return sending ? Names{"send_counts", "send_byte_offsets", "send_dtypes"}
                   : Names{"recv_counts", "recv_byte_offsets", "recv_dtypes"};
  }
  return sending ? Names{"send_counts", "send_offsets", ""}
                 : Names{"recv_counts", "recv_offsets", ""};
}

// count times unit, if that much fits behind start.
size_t scale_entry(size_t count, size_t unit, size_t start, const char* array, size_t index) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, unit, &bytes) || bytes > kMaxBufferBytes - start) {
    throw_invalid("{}[{}] is {}, for which the size of the buffer overflows", array, index, count);
  }
  return bytes;
}

// An empty block lies nowhere.
void read_blocks(const BlockArrays& arrays, const Names& names, const CollectiveCall& call,
                 size_t element_bytes, std::span<Block> blocks) {
  if (arrays.counts == nullptr) throw_invalid("{} is NULL", names.counts);
  const bool is_mixed = call.collective == Collective::kAllToAllW;
  size_t end = 0;
  for (size_t index = 0; index < blocks.size(); ++index) {
    const size_t count = arrays.counts[index];
    rf_dtype dtype = is_mixed ? RF_BYTE : call.dtype;
    size_t unit = element_bytes;
    if (is_mixed && count != 0) {
      if (arrays.dtypes == nullptr) throw_invalid("{} is NULL", names.dtypes);
      dtype = arrays.dtypes[index];
      if (find_dtype(dtype) == nullptr)
        check_dtype(dtype, fmt::format("{}[{}]", names.dtypes, index).c_str());
      unit = find_dtype(dtype)->size;
    }
    size_t offset = end;
    if (arrays.offsets != nullptr) {
      offset = count == 0
                   ? 0
                   : scale_entry(arrays.offsets[index], element_bytes, 0, names.offsets, index);
    }
    const size_t bytes = scale_entry(count, unit, offset, names.counts, index);
    blocks[index] = {count == 0 ? 0 : offset, bytes, make_label(count, dtype)};
    end = offset + bytes;
  }
}

size_t extent_of(std::span<const Block> blocks) {
  size_t extent = 0;
  for (const Block& block : blocks) extent = std::max(extent, block.offset + block.bytes);
  return extent;
}

}  // namespace

void KeptShape::keep(const Shape& shape) {
  shape_ = shape;
  sent_.assign(shape.blocks.sent.begin(), shape.blocks.sent.end());
  received_.assign(shape.blocks.received.begin(), shape.blocks.received.end());
}

bool KeptShape::equals(const Shape& shape) const {
  const auto numbers = [](const Shape& of) {
    return std::tie(of.count, of.checksum, of.problem_bytes, of.sizes.send, of.sizes.recv,
                    of.moved_bytes, of.blocks.overwrites_start, of.blocks.source, of.blocks.target);
  };
  return numbers(shape) == numbers(shape_) && std::ranges::equal(shape.blocks.sent, sent_) &&
         std::ranges::equal(shape.blocks.received, received_);
}

Shape BlockReader::read(const CollectiveCall& call, size_t element_bytes) {
  if (call.collective == Collective::kPermute) return read_permute(call, element_bytes);
  if (call.collective == Collective::kReduceScatterV)
    return read_reduce_scatter(call, element_bytes);
  return read_copies(call, element_bytes);
}

Shape BlockReader::read_permute(const CollectiveCall& call, size_t element_bytes) const {
  const size_t bytes = check_count(call.count, "count", element_bytes);
  const Details& details = *call.details;
  if (details.pairs == nullptr && details.pair_count != 0) {
    throw_invalid("pairs is NULL, but pair_count is not 0");
  }
  Shape shape{.count = call.count, .problem_bytes = bytes, .moved_bytes = 2 * bytes};
  std::bitset<kMaxRanks> sources;
  std::bitset<kMaxRanks> targets;
  for (size_t index = 0; index < details.pair_count; ++index) {
    const auto take = [&](int rank, const char* role, std::bitset<kMaxRanks>& taken) {
      if (rank < 0 || rank >= size_)
        check_rank(rank, fmt::format("pairs[{}].{}", index, role).c_str(), size_);
      if (taken[rank]) throw_invalid("pairs[{}] makes rank {} a {} twice", index, rank, role);
      taken.set(rank);
    };
    const auto [source, target] = details.pairs[index];
    take(source, "source", sources);
    take(target, "target", targets);
    // A sum, so that the order of the pairs does not matter.
    shape.checksum += scramble(scramble(static_cast<uint64_t>(source) * kMaxRanks + target));
    if (source == rank_) shape.blocks.target = target;
    if (target == rank_) shape.blocks.source = source;
  }
  shape.sizes = {sources[rank_] ? bytes : 0, bytes};
  shape.overwrites_input = check_buffers(call, shape.sizes, 0);
  return shape;
}

Shape BlockReader::read_reduce_scatter(const CollectiveCall& call, size_t element_bytes) {
  read_side(call, true, element_bytes);
  Shape shape;
  size_t end = 0;
  for (Block& block : sent_) {
    // All ranks know these counts, so the signature vouches for them.
    block = {end, block.bytes};
    end += block.bytes;
    shape.checksum = scramble(shape.checksum ^ block.bytes);
    shape.problem_bytes = std::max(shape.problem_bytes, block.bytes);
  }
  const Block own = sent_[rank_];
  received_.assign(1, {0, own.bytes});
  shape.count = end / element_bytes;
  shape.sizes = {end, own.bytes};
  shape.moved_bytes = end + own.bytes;
  shape.overwrites_input = check_buffers(call, shape.sizes, own.offset);
  shape.blocks = {sent_, received_, shape.overwrites_input};
  return shape;
}

Shape BlockReader::read_copies(const CollectiveCall& call, size_t element_bytes) {
  read_side(call, true, element_bytes);
  read_side(call, false, element_bytes);
  check_own_block();
  Shape shape{.sizes = {extent_of(sent_), extent_of(received_)}, .blocks = {sent_, received_}};
  for (const Blocks* blocks : {&sent_, &received_}) {
    for (const Block& block : *blocks) shape.moved_bytes += block.bytes;
  }
  check_pointer(call.send, "send", shape.sizes.send);
  check_pointer(call.recv, "recv", shape.sizes.recv);
  shape.overwrites_input = check_overlaps(call);
  return shape;
}

void BlockReader::read_side(const CollectiveCall& call, bool sending, size_t element_bytes) {
  const CollectiveInfo& info = info_of(call.collective);
  Blocks& blocks = sending ? sent_ : received_;
  if (!info.has(sending ? CollectiveInfo::kSendsBlocks : CollectiveInfo::kReceivesBlocks)) {
    const size_t bytes =
        check_count(call.count, sending ? "send_count" : "recv_count", element_bytes);
    blocks.assign(1, {0, bytes, make_label(call.count, call.dtype)});
  } else if (info.has(CollectiveInfo::kHasRoot) && rank_ != call.root) {
    blocks.clear();
  } else {
    blocks.resize(size_);
    read_blocks(sending ? call.details->send : call.details->recv,
                names_of(call.collective, sending), call, element_bytes, blocks);
  }
}

void BlockReader::check_own_block() const {
  if (sent_.empty() || received_.empty()) return;
  const uint64_t sent = sent_[sent_.size() == 1 ? 0 : rank_].label;
  const uint64_t received = received_[received_.size() == 1 ? 0 : rank_].label;
  if (sent != received) {
    throw_invalid("rank {} sends ({}) to itself, but expects ({})", rank_, describe_label(sent),
                  describe_label(received));
  }
}

bool BlockReader::check_overlaps(const CollectiveCall& call) {
  const auto recv = reinterpret_cast<uintptr_t>(call.recv);
  const auto start_of = [&](uint32_t index) { return recv + received_[index].offset; };
  const auto end_of = [&](uint32_t index) { return start_of(index) + received_[index].bytes; };
  by_offset_.clear();
  for (uint32_t index = 0; index < received_.size(); ++index) {
    if (received_[index].bytes != 0) by_offset_.push_back(index);
  }
  std::ranges::sort(by_offset_, {}, start_of);
  const auto clash = std::ranges::adjacent_find(by_offset_, [&](uint32_t first, uint32_t second) {
    return end_of(first) > start_of(second);
  });
  if (clash != by_offset_.end()) {
    throw_invalid("the blocks of recv for ranks {} and {} overlap", std::min(clash[0], clash[1]),
                  std::max(clash[0], clash[1]));
  }

  bool overwrites = false;
  for (size_t index = 0; index < sent_.size(); ++index) {
    const uintptr_t start = reinterpret_cast<uintptr_t>(call.send) + sent_[index].offset;
    const uintptr_t end = start + sent_[index].bytes;
    const auto hit = std::ranges::upper_bound(by_offset_, start, {}, end_of);
    if (start == end || hit == by_offset_.end() || start_of(*hit) >= end) continue;
    const int peer = owner(sent_, index);
    if (owner(received_, *hit) != peer || start_of(*hit) != start || end_of(*hit) != end) {
      throw_invalid(
          "send and recv overlap, in their blocks for ranks {} and {}; in place, the two blocks "
          "for one rank must be the same",
          peer, owner(received_, *hit));
    }
    overwrites |= peer != rank_;
  }
  return overwrites;
}

}  // namespace rf::comm
