// Carries lists to the ranks that own their rows, and rows to the ranks that need them.
#pragma once

#include "sharded/conference.hpp"
#include "sharded/route.hpp"

namespace rf::sharded {

// Of one call, as one rank sees it. Neither box has this rank's own part carried.
struct Traffic {
  const View& rows;                 // Of the type and shape that travel.
  std::span<const Range> sent;      // Each rank's part of the outbox.
  std::span<const Range> received;  // And of the inbox.
  // The same on all ranks: whether much is sent, and whether the rows must end up in the inbox.
  bool is_heavy;
  bool needs_inbox;
};

class Courier {
 public:
  Courier(comm::Communicator& comm, Conference& conference, Loans& loans);

  // Makes room. A rank that has none for heavy traffic causes a Refusal.
  void prepare(const Traffic& traffic, int64_t list_length);

  // Sends each rank its part of list. Returns what the ranks sent, at the places that are given.
  [[nodiscard]] std::span<const int64_t> swap_lists(const Route& route,
                                                    std::span<const Range> received);

  [[nodiscard]] std::byte* outbox() const { return outbox_; }
  [[nodiscard]] std::byte* inbox() const { return inbox_; }

  // Once the outbox is filled. After it, the rows are in the inbox unless they are borrowed.
  void deliver(const Traffic& traffic);
  [[nodiscard]] bool has_borrowed() const { return borrows_; }
  [[nodiscard]] const std::byte* rows_from(int peer) const { return sources_[peer]; }
  // Once the rows have been read.
  void finish();

 private:
  void reserve(const Traffic& traffic, int64_t list_length);
  void swap(const void* from, std::span<const Range> sent, void* to,
            std::span<const Range> received, int64_t item_bytes, bool with_own);

  comm::Communicator& comm_;
  Conference& conference_;
  Loans& loans_;
  Scratch outbox_memory_;
  Scratch inbox_memory_;
  Scratch list_memory_;
  std::byte* outbox_ = nullptr;
  std::byte* inbox_ = nullptr;
  std::span<int64_t> lists_;
  bool borrows_ = false;
  bool could_borrow_ = false;
  std::vector<const std::byte*> sources_;
  std::vector<size_t> blocks_;  // The counts and offsets of an all_to_all_v.
};

}  // namespace rf::sharded
