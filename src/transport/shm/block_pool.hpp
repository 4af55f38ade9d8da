// One rank's share of the staging blocks that the simple protocol sends.
//
// Writing a block that another core has just read costs as much as reading one that it has just
// written. So a block is, where possible, *given*: the receiver keeps it and sends its own next
// message in it, from its own cache. Where traffic runs one way, or many peers read one block, it
// is *lent*, and comes back once its readers have consumed its header.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "transport/shm/carousel.hpp"
#include "transport/shm/layout.hpp"

namespace rf::transport::shm {

// In place of a block's number: the other bits are an offset in the sender's carousel.
inline constexpr uint32_t kCarouselBit = 1U << 30;

class BlockPool {
 public:
  BlockPool(const Layout& layout, int rank, int ranks);

  [[nodiscard]] bool can_give(int peer) const { return debts_[peer] < kGiftLimit; }

  // The block that was most recently in use, and so is most likely in the cache.
  [[nodiscard]] uint32_t give(int peer) {
    ++debts_[peer];
    return take();
  }

  // Takes in a block that peer gave.
  void keep(int peer, uint32_t block) {
    --debts_[peer];
    free_.push_back(block);
  }

  [[nodiscard]] bool can_lend(Lane lane, size_t blocks, std::span<const int> peers);

  // Each reader must then be added, before the next loan's are. A message that rides gets a
  // place on the carousel instead of a block, if there is one.
  [[nodiscard]] uint32_t lend(Lane lane, size_t bytes, size_t readers, bool rides);
  // writer has just written the header of the message in block.
  void add_reader(Lane lane, uint32_t block, int peer, RingWriter& writer) {
    loans(lane).readers.push_back({&writer, writer.position, block, peer});
  }

  void note_reading(size_t bytes) { carousel_.note_traffic(bytes); }

  // A peer that holds up a loan: one of candidates if possible.
  [[nodiscard]] int find_debtor(Lane lane, std::span<const int> candidates);

 private:
  struct Reader {
    RingWriter* writer;
    uint64_t end;
    uint32_t block;
    int peer;
  };

  struct Loans {
    size_t limit = 0;
    size_t outstanding = 0;
    size_t since_recall = 0;
    std::vector<Reader> readers;  // Those of one block are adjacent.
  };

  uint32_t take() {
    const uint32_t block = free_.back();
    free_.pop_back();
    return block;
  }
  Loans& loans(Lane lane) { return loans_[static_cast<size_t>(lane)]; }
  void recall(Loans& loans);

  std::vector<uint32_t> free_;
  Carousel carousel_;
  std::vector<int> debts_;  // By peer: blocks given to it, less those kept from it.
  std::array<Loans, 2> loans_;
};

}  // namespace rf::transport::shm
